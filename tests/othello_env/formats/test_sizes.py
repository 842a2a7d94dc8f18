import gzip
import json

import pytest

from othello_env import (
    Game,
    IllegalMoveError,
    InputError,
    Position,
    Reader,
    Record,
    board_text,
    read_games,
    write_games,
)
from othello_env.formats import obf
from othello_env.formats.records import Tactic
from othello_env.formats.writer import game_text
from tests.othello_env.formats.examples import (
    START,
    WRITTEN,
    game_of,
    plays,
    random_game,
    reader_of,
    wthor_bytes,
)
from tests.support import ROOT

SIX, FOUR = Position.initial(6), Position.initial(4)
SIX_GAME = game_of("c2b2b3d2", SIX)
SIX_ROWS = ["------", "-OOO--", "-XXO--", "--XO--", "------", "------"]
SMALL = pytest.mark.parametrize("size", [4, 6])


def whole_games(size):
    games = [random_game(seed, Position.initial(size)) for seed in range(12)]
    assert size == 8 or any(size * size in game.moves for game in games)
    return games


@SMALL
@pytest.mark.parametrize("format", WRITTEN)
def test_games_read_back(tmp_path, size, format):
    games = whole_games(size)
    games += [random_game(1, game.positions()[3]) for game in games[:3]]
    write_games(games, tmp_path / "games", format)
    reader = Reader(tmp_path / "games", size=size)
    again = list(reader.games())
    assert plays(again) == plays(games)
    assert reader.summary() is None
    for game in again if format != "transcript" else []:
        margin = game.final.score * (1 if game.final.black_to_move else -1)
        assert game.tags == {"Result": f"{(size**2 + margin) // 2}-{(size**2 - margin) // 2}"}


@pytest.mark.parametrize("format", ["ggf", "pgn", "sgf", "jsonl"])
@pytest.mark.parametrize("size", [None, 4, 6, 8])
def test_a_mixed_file_gives_the_games_of_one_size(tmp_path, format, size):
    games = {each: whole_games(each)[:2] for each in (4, 6, 8)}
    write_games([game for some in games.values() for game in some], tmp_path / "games", format)
    with pytest.warns(UserWarning, match=r"skipped 4 games of another size.* size=\d or size=\d"):
        assert plays(read_games(tmp_path / "games", size)) == plays(games[size or 8])


@pytest.mark.parametrize(
    ("format", "text"),
    [
        (
            "ggf",
            "(;GM[Othello]TY[6]RE[?]BO[6 ------ ------ --O*-- --*O-- ------ ------ *]"
            "B[C2]W[B2]B[B3]W[D2];)",
        ),
        (
            "sgf",
            "(;GM[2]FF[4]CA[UTF-8]SZ[6]RE[?]AB[d3][c4]AW[c3][d4]PL[B];B[c2];W[b2];B[b3];W[d2])",
        ),
        ("pgn", '[Result "*"]\n[Size "6"]\n\n1. c2 b2 2. b3 d2 *'),
        ("transcript", "c2b2b3d2"),
        ("obf", f"{''.join(SIX_ROWS)} X;"),
    ],
)
def test_what_is_written(format, text):
    assert game_text(SIX_GAME, format).strip() == text


@pytest.mark.parametrize(
    "text",
    [
        "C2 B2 B3 D2",
        "c2  b2 b3 d2",
        "1. c2 b2\n2. b3 d2",
        "Name = c2b2b3d2",
        "+c2-b2+b3-d2",
        "c2=+0 b2=-1 b3=+2 d2=0",
        "8, 7, 13, 9",
        f"{SIX}; c2b2b3d2",
        "id,moves\n1,c2b2b3d2",
        "a,b,c,d\n1,2,3,c2b2b3d2",
        f"start,moves\n{SIX},c2b2b3d2",
        "(;GM[Othello]TY[s6]B[c2]W[b2]B[b3]W[d2];)",
        "(;GM[Othello]B[c2]W[b2]B[b3]W[d2];)",
        "(;GM[2]SZ[6:6];B[cb];W[bb];B[bc];W[db])",
        "(;GM[2];B[c2];W[b2];B[b3];W[d2])",
        '[BoardSize "6x6"]\n1. c2 b2 2. b3 d2',
        '[Event "x"]\n1. c2 b2 2. b3 d2',
        '[FEN "6/6/2pP2/2Pp2/6/6 b - - 0 1"]\n1. c2 b2 2. b3 d2',
        '{"moves": [8, 7, "b3", 9]}',
        '{"position": {"size": 6, "startPos": "c2", "moves": [{"m": "b2"}, {"m": "b3"}, '
        '{"m": "d2"}]}}',
    ],
)
def test_forms_of_a_small_game(tmp_path, text):
    assert plays(reader_of(tmp_path, text, size=6).games()) == plays([SIX_GAME])
    with pytest.raises(InputError, match=r"size=6 reads|holds numbers"):
        list(reader_of(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "size,moves\n6,c2b2b3d2\n4,b1a1\n4,f5d6c3d3\n",
        "board_size;moves\n6x6;c2b2b3d2\n4x4;b1a1\n8x8;f5d6c3d3\n",
        '{"size": 6, "moves": "c2b2b3d2"}\n{"size": 4, "moves": [1, 0]}\n'
        '{"size": 4, "moves": "f5d6c3d3"}',
    ],
)
def test_a_size_beside_the_moves_counts_if_they_bear_it_out(tmp_path, text):
    for size, transcript in ((6, "c2b2b3d2"), (4, "b1a1"), (None, "f5d6c3d3")):
        reader = reader_of(tmp_path, text, size=size)
        assert [game.transcript for game in reader.games()] == [transcript]
        assert reader.skipped.total() == 2


def drawn(rows, gap=""):
    return "\n".join(gap.join(row) for row in rows)


def forms_of(position):
    rows, (squares, side) = obf.rows_of(position), str(position).split()
    name = "Black" if position.black_to_move else "White"
    letters, rule = " ".join("abcdef"[: position.size]), "+---" * position.size + "+"
    labelled = "\n".join(f"{n} {' '.join(row)} {n}" for n, row in enumerate(rows, 1))
    return [
        str(position),
        f"{squares},{side};".lower(),
        f"{side} {squares}",
        f"7. {position}",
        f"{name} to move: {squares}",
        f"{' '.join(rows)} {side}; a name",
        f"{'/'.join(rows)} {name}".replace("-", "."),
        f"[{position.size} {' '.join(rows)} {side}]".replace("X", "*"),
        obf.write_fen(position),
        f"{squares}\n{side}",
        f"id,board,to_move\n1,{squares},{side}",
        json.dumps({"position": str(position)}),
        board_text(position),
        f"{drawn(rows)} {side}",
        f"{name} to move\n{drawn(rows)}".replace("X", "*"),
        f"{'-' * position.size}\n{drawn(rows, ' ')}\n{side}",
        f"  {letters}\n{labelled}\n  {letters}\n{name} to move",
        labelled.replace(" 2\n", f" 2   {name} to play\n"),
        "".join(f"{rule}\n| {' | '.join(row)} |\n" for row in rows) + f"{rule}\n{side}",
        f"{drawn(rows, ',')}\n\n{side}".replace("\n", "\n\n"),
    ]


@pytest.mark.parametrize(
    "position", [SIX, SIX_GAME.final, SIX.play("e4"), FOUR, game_of("b1a1a2", FOUR).final], ids=str
)
def test_a_position_gives_its_own_size(tmp_path, position):
    for text in forms_of(position):
        for size in (None, position.size):
            assert [r.position for r in reader_of(tmp_path, text, size=size)] == [position], text
        if not text.startswith(("id,", "{")):
            twice = reader_of(tmp_path, f"{text}\n{text}\n")
            assert [record.position for record in twice] == [position, position], text
        with pytest.raises(InputError, match=rf"being read is 8x8, and size={position.size} reads"):
            list(reader_of(tmp_path, text, size=8))


@pytest.mark.parametrize("line", ["----", "------", "****", "*" * 16, "*" * 17, "*-" * 18 + "*"])
def test_ornaments_are_no_small_boards(games, line):
    assert [game.transcript for game in games(f"{line}\n{line}\nTitle\nf5d6")] == ["f5d6"]


def test_names_are_no_small_rows(games):
    found = games("Bobo  f5d6\nBobo  f5f6\nBobo  f5f4\nBobo  d3c3\n")
    assert [game.tags["Name"] for game in found] == ["Bobo"] * 4


@pytest.mark.parametrize(
    ("text", "size", "cause"),
    [
        (drawn(SIX_ROWS[:5]) + "\nX", None, "6 rows of 6 squares, and found 5"),
        (drawn(["------", *SIX_ROWS]) + "\nX", None, "6 rows of 6 squares, and found 7"),
        (drawn([*SIX_ROWS[:4], "X----", "------"]) + "\nX", None, "line 5 has 5 cells"),
        (drawn(SIX_ROWS), None, "36 squares and then the side to move"),
        (f"{'- ' * 14}O X X O {'- ' * 45}X", None, "64 squares and then the side"),
        (f"{START}\n{str(START)[:37]}", None, "line 2: 37 letters .* cut short"),
        (f"board,side\n{str(START)[20:37]}%{str(START)[18:64]},X", None, "line 2: .*'%'"),
        (f"{SIX}; C2:+38", None, r"from -36 to \+36"),
        (f"{SIX}; G5:+2", None, "'G5' is not a move on 6x6"),
        (f"[6 {FOUR}]", None, "given as 6x6, but the board is 4x4"),
        (f"(;GM[Othello]TY[6]BO[{FOUR}];)", 6, "given as 6x6, but the board is 4x4"),
        (f'[Size "6"]\n[FEN "{obf.write_fen(START)}"]\n*', 6, "as 6x6, but the board is 8x8"),
        ("(;GM[2]SZ[4]AB[e1])", 4, "'e1' is not a square of 4x4"),
        ("c2b2g7", 6, "move 3: 'g7' is not a move on 6x6: expected a1 to f6"),
        ("8 7 13 64", 6, "64 is no action on 6x6.*f6 = 35, with 36 for a pass"),
        ("b1a1", 6, "b1 is illegal.*On 4x4 the moves are legal, and size=4 reads them"),
        ("f5d6c3", 6, "being read is 6x6, and size=8 reads 8x8"),
        (wthor_bytes([game_of("f5")]), 6, "WTHOR is for 8x8, but this reading is for 6x6"),
        ("f5", 5, "size must be 4, 6 or 8, not 5"),
    ],
)
def test_faults_are_named(tmp_path, text, size, cause):
    with pytest.raises(InputError, match=cause):
        list(reader_of(tmp_path, text, size=size))


def test_a_slip_that_is_a_small_game_stays_an_error():
    with pytest.raises(IllegalMoveError, match="move 2: d4 is illegal: the square is taken"):
        list(read_games("d3d4"))


def test_a_damaged_game_of_another_size_is_only_skipped(tmp_path):
    reader = reader_of(tmp_path, "(;GM[Othello]TY[6]B[a1];)(;GM[Othello]TY[8]B[f5];)")
    assert (len(list(reader)), reader.bad, dict(reader.skipped)) == (1, 0, {"board size 6": 1})


@SMALL
@pytest.mark.parametrize("format", ["obf", "jsonl"])
def test_scores_read_back(tmp_path, size, format):
    passing = next(p for game in whole_games(size) for p in game.positions() if p.must_pass)
    start = Position.initial(size)
    records = [
        Record(passing, None, -size * size, {size * size: -size * size}),
        Record(start, None, 4, dict(zip(start.legal_moves(), (4, 2, 0, -2), strict=True))),
    ]
    write_games(records, tmp_path / "scores.gz", format)
    assert list(Reader(tmp_path / "scores.gz")) == records
    assert b"pass" in gzip.decompress((tmp_path / "scores.gz").read_bytes()) or format == "obf"


def test_a_forfeit_in_ggf_is_by_every_square():
    assert "RE[-36.000:r]" in game_text(
        Game(SIX, (), {"Result": "0-1", "Termination": "resignation"}), "ggf"
    )


def test_only_small_boards_need_version_two():
    sample = ROOT / "tests" / "samples" / "records-v2.jsonl"
    game, position, tactic = records = list(Reader(sample, size=6))
    assert plays([game.game]) == plays([SIX_GAME])
    assert (position.position, position.move_scores) == (SIX, {8: -4})
    assert tactic.tactic == Tactic("corner", 1, (0,))
    assert "".join(game_text(record, "jsonl") for record in records) == sample.read_text()
    assert json.loads(game_text(game_of("f5"), "jsonl"))["version"] == 1
