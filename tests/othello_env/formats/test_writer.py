import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from othello_env import PASS, Game, IllegalMoveError, InputError, Position
from othello_env.formats.reader import Reader, read_games
from othello_env.formats.records import Record, Tactic
from othello_env.formats.replay import replay
from othello_env.formats.writer import game_text, write_games
from tests import oracle
from tests.othello_env.formats.examples import (
    BEFORE_PASS,
    START,
    WIPEOUT,
    WRITTEN,
    game_of,
    game_with_passes,
    plays,
    random_game,
)
from tests.support import ROOT

TAGGED = ("ggf", "pgn", "sgf", "jsonl")


def reread(text):
    return list(read_games(text))


@pytest.mark.parametrize("format", WRITTEN)
def test_games_survive_every_format(format):
    stuck = game_of(BEFORE_PASS).final
    games = [
        *map(random_game, range(40)),
        *(random_game(seed, oracle.random_position(seed, 20 + seed)) for seed in range(10)),
        game_of(WIPEOUT),
        game_of("c5", stuck),
        Game(START, ()),
        Game(stuck, ()),
        game_of("c1", Position.parse("XO" + "-" * 62 + " X")),
    ]
    assert any(PASS in game.moves for game in games[:40])
    assert plays(reread("".join(game_text(game, format) for game in games))) == plays(games)


@pytest.mark.parametrize("format", TAGGED)
def test_a_trailing_pass_survives(format):
    game = Game(START, (*game_of(BEFORE_PASS).moves, PASS))
    assert reread(game_text(game, format))[0].moves == game.moves


def test_passes_after_the_end_are_dropped():
    assert reread(WIPEOUT + "papa\n") == [game_of(WIPEOUT)]


@given(
    st.integers(0, 10_000), st.lists(st.tuples(st.integers(0, 70), st.integers(0, 64)), max_size=2)
)
def test_the_compiled_replay_agrees_with_from_moves(seed, insertions):
    actions = [action for action in random_game(seed).moves if action != PASS or seed % 2]
    for index, action in insertions:
        actions.insert(index, action)
    try:
        expected = Game.from_moves(actions)
    except IllegalMoveError:
        with pytest.raises(IllegalMoveError):
            replay(actions)
    else:
        assert replay(actions) == Record(expected.final, expected)


@pytest.mark.parametrize("format", TAGGED)
@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*'"[]\\(){};%#é名 ', "B[a1]", ";)", "(;GM[2]", "1-0"]), min_size=1)
)
def test_names_stay_text(format, pieces):
    name = "".join(pieces)
    (game,) = reread(game_text(game_of("f5d6", Black=name, White=name, Event=name), format))
    assert game == game_of("f5d6", Black=name, White=name, Event=name)


@pytest.mark.parametrize("format", TAGGED[:3])
def test_a_line_break_in_a_name_cannot_start_a_game(format):
    (game,) = reread(game_text(game_of("f5", Black='a\n[Event "b"]\n(;GM[2]'), format))
    assert game.tags["Black"] == 'a [Event "b"] (;GM[2]'


def test_pgn_tags_cannot_change_the_game():
    game = game_of("f5", **{"fen": "x", "size": "10", "variant": "blitz", 'a "b]': "c"})
    assert reread(game_text(game, "pgn")) == [game_of("f5", SourceVariant="blitz", a__b_="c")]


@pytest.mark.parametrize("format", TAGGED)
def test_results_keep_their_sign(format):
    for seed in range(6):
        game = random_game(seed)
        margin = game.final.score * (1 if game.final.black_to_move else -1)
        expected = f"{32 + margin // 2}-{32 - margin // 2}"
        assert reread(game_text(game, format))[0].tags == {"Result": expected}
    for tags in ({"Result": "20-44"}, {"Result": "0-1", "Termination": "time"}):
        assert reread(game_text(game_of("f5", **tags), format))[0].tags == tags


def test_what_other_programs_will_see():
    game = game_of(WIPEOUT, Black="a")
    assert game_text(game_with_passes(), "transcript") == game_with_passes().transcript + "\n"
    assert game_text(game, "pgn") == (
        '[Black "a"]\n[Result "64-0"]\n\n1. e6 f4 2. e3 f6 3. g5 d6 4. e7 f5 5. c5 64-0\n\n'
    )
    assert game_text(game, "sgf").startswith(
        "(;GM[2]FF[4]CA[UTF-8]SZ[8]PB[a]RE[B+64]AB[e4][d5]AW[d4][e5]PL[B];B[e6];W[f4];"
    )
    assert game_text(game, "ggf").startswith(
        "(;GM[Othello]PB[a]TY[8]RE[+64.000]BO[8 -------- -------- -------- ---O*--- ---*O--- "
        "-------- -------- -------- *]B[E6]W[F4]"
    )


def test_ggf_holds_only_what_nboard_can_parse():
    tags = {"Event": "Cup;)", "Site": "C:\\games\\", "Black": "[a]", "BlackElo": "?"}
    game = game_of("f5", **tags, WhiteElo="1500.5", TimeControl="1:2.3")
    text = game_text(game, "ggf")
    # NBoard ends a game at the first ;) and a value at the first ].
    values = dict(re.findall(r"([^\[]*)\[([^\]]*)\]", text[2 : text.index(";)")]))
    assert list(values) == ["GM", "PC", "PB", "RW", "CO", "TY", "RE", "BO", "B"]
    assert (values["PC"], values["PB"], values["RW"]) == ("Cup; )", "(a)", "1500.5")
    assert reread(text) == [game]


@pytest.mark.parametrize(
    ("date", "written", "is_exact"),
    [
        ("2021.03.11", "DT[2021-03-11]", False),
        ("2021.03.??", "DT[2021-03]", False),
        ("2001", "DT[2001]", True),
        ("1996-05-06,07", "DT[1996-05-06,07]", True),
        ("2003.12.15_12:33:18.MST", "DT[2003-12-15]", True),
        ("2000-4-16 11:13 EST", "DT[2000-04-16]", True),
        ("947375357", "DT[2000-01-08]", True),
        ("03/11/2021", "", True),
        ("2021.13.01", "", True),
    ],
)
def test_sgf_dates_are_iso_and_lose_nothing(date, written, is_exact):
    text = game_text(game_of("f5", Date=date), "sgf")
    assert "".join(re.findall(r"DT\[.*?\]", text)) == written
    assert reread(text)[0].tags == {"Date": date if is_exact else written[3:-1]}


@pytest.mark.parametrize("format", TAGGED)
def test_a_tag_of_none_is_not_written(format):
    assert "None" not in game_text(Game(START, (37,), {"Black": None}), format)


@pytest.mark.parametrize("format", ["obf", "jsonl"])
def test_scores_survive(format):
    records = [Record(START, None, 4, {19: -2, 37: 4}), Record(START, None, -6), Record(START)]
    assert list(Reader("".join(game_text(record, format) for record in records))) == records


def test_write_games(tmp_path):
    path, games = tmp_path / "games.SGF.gz", [game_of("f5"), game_of("e6")]
    assert write_games(iter(games), path) == 2
    assert gzip.decompress(path.read_bytes()).startswith(b"(;GM[2]")
    with pytest.raises(InputError, match="exists"):
        write_games(games[:1], path)
    with pytest.raises(IllegalMoveError):
        write_games([games[0], Game(START, (0,))], path, overwrite=True)
    with pytest.raises(InputError, match="the extension names no format"):
        write_games(games, tmp_path / "games.wtb")
    assert list(read_games(path)) == games
    assert list(tmp_path.iterdir()) == [path]


def test_a_game_built_by_hand_is_checked_before_it_is_written():
    assert game_text(Game(START, np.array([37, 43])), "transcript") == "f5d6\n"
    assert reread(game_text(Game(START, (37,), {"Round": 2}), "pgn")) == [game_of("f5", Round="2")]
    with pytest.raises(InputError, match="action 300 is out of range"):
        game_text(Game(START, (300,)), "ggf")


def test_white_space_after_the_moves_is_no_name():
    assert reread('{"moves": "\\n"}\n{"moves": "f5 \\r\\n"}') == [game_of(""), game_of("f5")]


def test_version_one_still_opens():
    game, position, tactic = Reader(ROOT / "tests" / "samples" / "records-v1.jsonl")
    assert game.game == game_of(BEFORE_PASS + "c5", Black="Zoé")
    assert (position.position, position.score, position.move_scores) == (START, 0, {37: 0})
    assert tactic.tactic == Tactic("a1", 1, (0,))


def test_a_pass_after_the_end_keeps_the_last_comment():
    (record,) = Reader(f'[Event "a"]\n{WIPEOUT} {{a wipeout}} -- *\n')
    assert "c5 {a wipeout}" in game_text(record, "pgn")
