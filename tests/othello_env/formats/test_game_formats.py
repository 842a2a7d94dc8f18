"""GGF, SGF, PGN and WTHOR as other programs write them."""

import pytest

from othello_env import PASS, InputError, Position
from othello_env.formats import ggf, wthor
from tests.othello_env.formats.examples import (
    BEFORE_PASS,
    START,
    WIPEOUT,
    game_of,
    game_with_passes,
    plays,
    reader_of,
    wthor_bytes,
    wthor_names,
)

BOARD = "BO[8 " + str(START).replace("X", "*") + "]"
SHORT = game_of("f5d6c3")
MOVES = "B[f5]W[d6]B[c3]"


@pytest.mark.parametrize(
    "text",
    [
        f"2 (;GM[Othello]TY[s8]{BOARD}B[F5//0.01]W[d6/2.39/1]B[c3/-1];)",
        f"(;GM[othello]PB[a1]KB[B3/2.00]KW[B3]RB[1]TB[5:00]{BOARD}\n{MOVES}\n;)",
        "(;GM[2]FF[4]SZ[8]AB[e4][d5]AW[d4][e5]PL[B]B[f5];W[d6];B[c3];)",
        "(\n;FF[4]\nGM[2]C[a (comment\\] on\n# two lines]\n;B[fe];W[df];B[cc])",
        "(;GM[2];B[f5](;W[d6](;B[c3])(;B[c4]))(;W[f6];B[e6]))",
        "(;GaMe[2]SiZe[8];Black[fe]Comment[x];White[df];Black[cc])",
        '{\n  "moves": [\n    "f5",\n    "d6",\n    18\n  ],\n  "tags": {\n  }\n}',
        '[Black "a1"]\n[White "h8"]\n1. F5 D6\n2. C3',
        '[Event "?"] [Date "1"]\n[Date "2"]\n\n1.f5 {not\n[e6]} d6 $1 (1... f6 (f4))\n2. c3! *',
        '[Event "?"]\n\n[Site "?"]\n\n1. f5 ; or e6\n\n1... d6 2. c3 1/2-1/2 {agreed}',
    ],
)
def test_the_main_line_is_read(games, text):
    assert plays(games(f"{text}\n{text}\n")) == plays([SHORT] * 2)


def test_two_ggf_games_on_a_line(read):
    records = read(f"2 (;GM[Othello]{BOARD}{MOVES};)(;GM[Othello]{BOARD}B[e6];)")
    assert [record.game.transcript for record in records] == ["f5d6c3", "e6"]
    assert records[1].place.endswith("line 1, game 2")


def test_games_start_from_their_own_board(games):
    start = SHORT.final
    expected = [(start, (19, 26))]
    setup = "AB[c3][d4][e4:e5][f5]AW[d5:d6]"
    assert plays(games(f"(;GM[Othello]TY[8r7]BO[8 {start}]W[d3]B[c4];)")) == expected
    assert plays(games(f"(;GM[2]{setup};W[d3];B[c4])")) == expected
    assert plays(games(f'[FEN "{start}"]\n1... d3 2. c4')) == expected


@pytest.mark.parametrize("passing", ["", "B[]", "B[PA]", "B[pass]", "B[tt]"])
def test_sgf_passes(games, passing):
    nodes = "".join(f";{'BW'[n % 2]}[{BEFORE_PASS[2 * n : 2 * n + 2]}]" for n in range(8))
    (game,) = games(f"(;GM[2]{nodes};{passing};W[c5])")
    assert game.moves[-2:] == (PASS, 34)


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        (f"(;GM[Othello]RE[?]{MOVES};)", {}),
        (f"(;GM[Othello]RE[-127.000]{MOVES};)", {}),
        (f"(;GM[Othello]RE[aborted]{MOVES};)", {}),
        (f"(;GM[Othello]RE[+4.00]{MOVES};)", {"Result": "34-30"}),
        (f"(;GM[Othello]KM[2]RE[+4.00]{MOVES};)", {"Result": "1-0"}),
        (f"(;GM[Othello]RE[-64.00:r]{MOVES};)", {"Result": "0-1", "Termination": "resignation"}),
        ("(;GM[2]RE[B+Time];B[f5])", {"Result": "1-0", "Termination": "time"}),
        ("(;GM[2]RE[Void];B[f5])", {}),
        ("(;GM[2]RE[W+10];B[f5])", {"Result": "27-37"}),
        ('[Result "*"]\n1. f5 *', {}),
        ('[Result "*"]\n1. f5 1-0', {"Result": "1-0"}),
        ('{"moves": "f5", "tags": {"Black": null, "Round": 2}}', {"Round": "2"}),
        ('[Black "a "b" \\ c"]\n1. f5 0-1', {"Black": 'a "b" \\ c', "Result": "0-1"}),
    ],
)
def test_results(games, text, tags):
    assert games(text)[0].tags == tags


def test_the_board_outranks_a_wrong_result(games):
    nodes = "".join(f";{'BW'[n % 2]}[{WIPEOUT[2 * n : 2 * n + 2]}]" for n in range(9))
    assert games(f"(;GM[2]RE[W+13]{nodes})")[0].tags == {"Result": "64-0"}


@pytest.mark.parametrize(
    ("others", "sound"),
    [
        (
            [f"(;GM[Othello]TY[{kind}]B[j9];)" for kind in ("10", "88", "8a", "s4r4")]
            + ["(;GM[Amazons]TY[8];)", "(;GM[Othello]BO[6 -- *];)"],
            f"(;GM[Othello]{MOVES};)",
        ),
        (
            ["(;GM[1]SZ[19];B[pd])", "(;GaMe[1];Black[fe])", "(;GM[2]SZ[10];B[jj])"],
            "(;GM[2];B[f5];W[d6];B[c3])",
        ),
        (['[Variant "anti"]\n1. f5', '[Size "10"]\n1. j9'], '[Variant "XOT"]\n1. f5 d6 2. c3'),
    ],
)
def test_other_sizes_and_variants_are_counted(tmp_path, others, sound):
    reader = reader_of(tmp_path, "\n".join([*others, sound]))
    assert plays(reader.games()) == plays([SHORT])
    assert reader.skipped.total() == len(others)
    assert f"skipped {len(others)} games of another size or variant" in reader.summary()


GGF, SGF, PGN = f"(;GM[Othello]{MOVES};)", "(;GM[2];B[f5];W[d6];B[c3])", '[Event "?"] f5 d6 c3'


@pytest.mark.parametrize(
    ("sound", "bad", "cause"),
    [
        (GGF, "(;GM[Othello]B[f5]W[a1];)", "game 2: move 2: a1 is illegal"),
        (GGF, "(;GM[Othello]B[f5]B[d6];)", "move 2: Black plays d6, but it is White's turn"),
        (GGF, "(;GM[Othello]B[f5]W[i9];)", "move 2: 'i9' is not a move"),
        (GGF, "(;GM[Othello]B[f5]W[d", "cut short"),
        (GGF, "(;GM[Othello]B[f5] d6 B[c3];)", "expected a property"),
        (GGF, "(;GM[Othello]BO[8 -- *];)", "BO: a position is 64 squares"),
        (GGF, "(;GM[Othello]TY[8r20]B[f5];)", "BO is missing"),
        (GGF, "Othello]B[f5];)", "outside any game"),
        (SGF, "(;GM[2];B[f5](;W[d6])", "cut short"),
        (SGF, "(;GM[2];B[f5];AB[a1];W[d6])", "middle of the game"),
        (SGF, "(;GM[2]AB[a1]AW[a1])", "both sides have a disc on a1"),
        (SGF, "(;GM[2];B[f5];PL[B])", "gives the turn to the wrong side"),
        (SGF, "(;GM[2];W[d6])", "d6 is illegal"),
        (PGN, '[Event "?"] 1. f5 d6 2. c9', "game 2: move 3: 'c9' is not a move"),
        (PGN, '[Event "?"] 1. f5 -- 2. c3', "move 2: pass is illegal"),
        (PGN, '[Event "?"] 1. f5 d6 2.', "cut short"),
        (PGN, '[Event "?"] 1. f5 { d6', "never closed"),
        (PGN, '[Event "?"] 1. f5 ( d6', "never closed"),
        (PGN, '[Event "?"] 1. f5 1-0 d6', "follows the result"),
        (PGN, '[Event "?] 1. f5', "expected a tag"),
        ('{"moves": "f5d6c3"}', '{"moves": ["f5", 3.5]}', r"got `float` - at `\$.moves\[1\]`"),
        ('{"moves": [37, 43, 18]}', '{"moves": }', "one JSON object on each line"),
        ('{"moves": "f5d6c3"}', '{"moves": "f5", "moves": "e6"}', "two different values"),
        ('{"moves": "f5d6c3"}', '{"position": {"moves": [{"m": 5}]}}', "got `int`"),
        ('{"moves": "f5d6c3"}', '{\n  "moves": "f5",', "in line 3 of this JSON value"),
        ('{"moves": "f5d6c3"}', '{"moves": [true]}', "got `bool`"),
        ('{"Transcript": "f5d6c3"}', '{"moves": [], "version": 3}', "version 3 is unknown"),
    ],
)
def test_a_bad_game_stops_the_run_or_costs_only_itself(tmp_path, read, sound, bad, cause):
    text = f"{sound}\n{bad}\n\n{sound}\n"
    with pytest.raises(InputError, match=f"input, line 2.*{cause}"):
        read(text)
    messages = []
    reader = reader_of(tmp_path, text, skip_bad=True, on_bad=messages.append)
    assert plays(reader.games()) == plays([SHORT] * 2)
    assert reader.bad == len(messages) == 1


WIPEOUT_NODES = "".join(f"{'BW'[n % 2]}[{WIPEOUT[2 * n : 2 * n + 2]}]" for n in range(9))


@pytest.mark.parametrize(
    ("text", "is_wrong"),
    [
        (f'[Result "0-1"] {WIPEOUT}', True),
        (f'[Result "60-4"] {WIPEOUT}', True),
        (f"{WIPEOUT} 0-64", True),
        (f"(;GM[Othello]RE[-64]{WIPEOUT_NODES};)", True),
        (f'[Result "1-0"] {WIPEOUT}', False),
        (f'[Result "13-0"] {WIPEOUT}', False),
        (f'[Result "0-1"] [Termination "time"] {WIPEOUT}', False),
        ('[Result "0-1"] f5', False),
        (f"(;GM[Othello]KM[70]RE[-6]{WIPEOUT_NODES};)", False),
    ],
)
def test_a_result_that_the_board_contradicts_is_told(tmp_path, text, is_wrong):
    reader = reader_of(tmp_path, text)
    assert len(list(reader)) == 1
    assert ("contradicts the result of 1 game" in (reader.summary() or "")) == is_wrong


def test_sgf_set_up_applies_in_order(read):
    (record,) = read("(;GM[2]PL[B];AB[a1][c1]AW[b1];AE[a1]AB[b1];AW[c1]AE[d4];AB[d4]PL[W])")
    assert str(record.position) == "-XO" + str(START)[3:64].replace("O", "X", 1) + " O"


@pytest.mark.parametrize(
    ("charset", "name"),
    [("Big5", "許功"), ("Shift_JIS", "表ゾ"), ("GB2312", "乗联通"), ("KOI8-R", "Юра")],
)
@pytest.mark.parametrize("gap", ["", "\n"])
def test_sgf_is_read_in_its_declared_charset(games, charset, name, gap):
    text = f"(;GM[2]PB[{name}]{gap}CA[{charset}]{gap};B[f5]C[{name[0]}];W[d6]C[x];B[c3])"
    content = text.encode(charset.replace("GB2312", "GBK")) + "(;GM[2]PB[é];B[f5])".encode()
    expected = [game_of("f5d6c3", Black=name), game_of("f5", Black="é")]
    assert games(content) == expected
    assert games(text.encode("utf-16")) == expected[:1]


@pytest.mark.parametrize("charset", ["ISO-8859-1", "UTF-16", "hex", "no such set"])
def test_a_stale_or_unknown_charset_costs_nothing(games, charset):
    assert games(f"(;GM[2]CA[{charset}]PB[Zoé];B[f5])") == [game_of("f5", Black="Zoé")]


@pytest.mark.parametrize("site", ["C:\\games\\", "games\\", "\\\\server"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_backslash_escapes_nothing_in_ggf(games, site, gap):
    text = f"(;GM[Othello]PC[{site}]{gap}PB[a]{BOARD}B[f5];)\n"
    assert games(text * 2) == [game_of("f5", Site=site, Black="a")] * 2


@pytest.mark.parametrize(
    ("header", "tags"),
    [
        ("PC[here]EV[Cup]RB[?]", {"Site": "here", "Event": "Cup", "BlackElo": "?"}),
        (r"PC[C:\\games\\]PB[a]", {"Site": "C:\\games\\", "Black": "a"}),
        (r"PB[[x\] y\];)]PW[z\]]", {"Black": "[x] y];)", "White": "z]"}),
        (r"EV[x\]B[a1]", {"Event": "x]B[a1"}),
        (r"PB[x\]B[a1]", {"Black": "x]B[a1"}),
        (r"PB[x\]ab[c]", {"Black": "x]ab[c"}),
    ],
)
def test_ggf_of_the_first_release_still_opens(games, header, tags):
    text = f"(;GM[Othello]{header}TY[8]RE[?]{BOARD}B[F5];)\n"
    assert games(text * 2) == [game_of("f5", **tags)] * 2


def test_a_whole_score_may_have_a_point(read):
    assert read(f'{{"position": "{START}", "score": -4.0}}')[0].score == -4
    with pytest.raises(InputError, match="score"):
        read(f'{{"position": "{START}", "score": 0.5}}')


def test_othello_quest_openings_and_sizes(tmp_path):
    game = '{"position": {"startPos": "f5d6", "moves": [{"m": "c3"}, {"s": "LOSE:RESIGN"}]}}'
    reader = reader_of(tmp_path, game + '\n{"position": {"size": 10, "moves": []}}')
    assert list(reader.games()) == [SHORT]
    assert "board size 10" in reader.summary()
    assert "'LOSE:RESIGN'" in reader.summary()


def test_an_unfinished_game_in_edax_s_wthor_has_no_result(games):
    data = bytearray(wthor_bytes([SHORT]))
    data[22:24], data[27:] = [225, 225], [92] * 57
    (game,) = games(bytes(data))
    assert (game.moves, "Result" in game.tags) == (SHORT.moves, False)


def test_one_ggf_game_from_text():
    assert ggf.parse_game(ggf.write_game(SHORT)) == SHORT
    with pytest.raises(InputError, match="between"):
        ggf.parse_game("B[f5]")


def test_wthor_with_its_names(tmp_path, games):
    played = [game_with_passes(), SHORT]
    assert games(wthor_bytes(played))[0].tags["Black"] == "#0"
    (tmp_path / "wth.JOU").write_bytes(wthor_names(["???", "Zoé Ünal"], 20))
    (tmp_path / "WTHOR.TRN").write_bytes(wthor_names(["Été"], 26))
    first, second = games(wthor_bytes(played, size=0))
    assert plays([first, second]) == plays(played)
    assert (first.tags["White"], first.tags["Event"]) == ("Zoé Ünal", "Été")
    assert (second.tags["White"], second.tags["Result"]) == ("#2", "40-24")


@pytest.mark.parametrize(("depth", "empties"), [(24, 24), (0, 22), (23, 23)])
def test_wthor_theoretical_score(games, depth, empties):
    whole, short = games(wthor_bytes([game_with_passes(), SHORT], depth=depth))
    position, score = wthor.theoretical_score(whole)
    assert isinstance(position, Position)
    assert (position.empties, score) == (empties, 6 if position.black_to_move else -6)
    assert wthor.theoretical_score(short) is None


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (wthor_bytes([SHORT], size=10), "10x10"),
        (wthor_bytes([SHORT], kind=1), "puzzles"),
        (wthor_names(["a"], 20), "file of names"),
        (wthor_bytes([SHORT] * 2)[:-1], "game 2: the file is cut short"),
        (wthor_bytes([SHORT], count=2**32 - 1), "holds 1 of its 4,294,967,295"),
        (wthor_bytes([SHORT] * 2, count=1), "goes on after"),
        (wthor_bytes([SHORT])[:-1] + b"\x0b", "game 1: move 4: the byte 0 is not a square"),
    ],
)
def test_bad_wthor(read, data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)


@pytest.mark.parametrize(
    "text",
    [
        '[{"moves": "f5d6c3"}, {"moves": [37, 43, 18]}]',
        '[{"moves": "f5d6c3"},\n{"moves": "f5d6c3", "x": "]"}]',
        '[\n  "f5d6c3",\n  ["f5", "d6", "c3"]\n]',
        '{"players": ["a", "b"], "scores": [1, 2], "games": ["f5d6c3", "f5d6c3"]}',
    ],
)
def test_a_json_list_gives_its_records(games, text):
    assert games(text) == [SHORT] * 2


def test_other_programs_names_for_the_players(games):
    expected = [game_of("f5d6", Black="a", White="b")]
    assert games('{"blackPlayerName": "a", "white_player": "b", "moves": "f5d6"}') == expected
    assert games("blackPlayerName,Player White,moves\na,b,f5d6") == expected


@pytest.mark.parametrize("gap", ["", " ", "  ", "\t"])
def test_pgn_tags_may_share_a_line(games, gap):
    (game,) = games(f'[Black "a"]{gap}[White "b"]\n1. f5 d6 *\n')
    assert game.tags == {"Black": "a", "White": "b"}
