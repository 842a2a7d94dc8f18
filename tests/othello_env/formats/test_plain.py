import io

import pytest

from othello_env import PASS, IllegalMoveError, InputError, Position, Reader
from othello_env.formats import obf
from othello_env.game.drawing import board_text
from tests.othello_env.formats.examples import (
    BEFORE_PASS,
    START,
    WIPEOUT,
    game_of,
    plays,
    random_game,
    reader_of,
)

POSITION = game_of("f5d6c3").final
TEXT = str(POSITION)
SQUARES = TEXT[:64]
ROWS = [SQUARES[at : at + 8] for at in range(0, 64, 8)]
DRAWN = "\n".join(ROWS)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        TEXT + ";",
        TEXT.lower(),
        f'"{TEXT}"',
        SQUARES + "O",
        SQUARES + "\tWhite to move % a remark",
        SQUARES + ",O",
        SQUARES + "\nWhite",
        "O " + SQUARES,
        "White to move: " + SQUARES,
        "Problem B " + TEXT,
        "12. " + TEXT,
        TEXT + "; Problem 1",
        TEXT + "\tProblem 1",
        TEXT + "  Problem 1",
        f"BO[8 {' '.join(ROWS)} O]".replace("X", "*"),
        "White (o) to play:\n" + DRAWN,
        DRAWN + "\nWhite to move and win",
        DRAWN + "\nO\nFrom the club's final",
        DRAWN.replace("\n", "   X: 4  O to move\n", 1),
        TEXT.translate(str.maketrans("XO-", "BW.")),
        TEXT.replace("X", "*"),
        TEXT.translate(str.maketrans("XO-", "●○·")),
        " ".join(ROWS) + " O",
        "/".join(ROWS) + " O",
        DRAWN.replace("X", "\x1b[1;30mX\x1b[0m") + "\nO",
        DRAWN + " O",
        DRAWN + "\n\nO;",
        DRAWN + "\nTo move: white",
        "White to move\n" + DRAWN,
        "  A B C D E F G H\n"
        + "".join(f"{n} {' '.join(row)} {n}\n" for n, row in enumerate(ROWS, 1))
        + "  A B C D E F G H\nO to move",
        "+--------+\n" + "".join(f"|{row}|\n" for row in ROWS) + "+--------+\nO",
        board_text(POSITION, last_move=18, highlight=[0, 27]),
        obf.write_fen(POSITION),
    ],
)
def test_a_position_reads_however_it_is_spelled(read, text):
    records = read(f"{text}\n{text}\n")
    assert [(record.position, record.game, record.score) for record in records] == [
        (POSITION, None, None)
    ] * 2


def test_fen_runs_from_row_eight_down():
    assert obf.write_fen(START.play("f5")) == "8/8/8/3ppp2/3Pp3/8/8/8 w - - 0 1"


@pytest.mark.parametrize(
    "items",
    [
        "; D3:-2; F4:+4; G5:+0; --:-127;",
        ";d3:-2;f4:4;g5:0",
        "\tD3:\u22122\tF4:+4\tG5:+0\t",
        " d3 -2 f4 +4 g5 0",
        " d3=-2, f4=+4, g5=+0",
        "; D3:-2. F4:+4. G5:+0.;",
        ", D3 : -2, F4 : +4, G5 : +0 % the best is not first",
    ],
)
def test_the_score_is_the_best_move_s(read, items):
    (record,) = read(TEXT + items)
    assert (record.score, record.move_scores) == (4, {19: -2, 29: 4, 38: 0})


def test_bare_scores_and_passes(read):
    stuck = game_of(BEFORE_PASS).final
    bare, passed, over = read(f"{TEXT}; -8;\n{stuck}; PS:-12;\n{game_of(WIPEOUT).final}; --:-64;")
    assert (bare.score, bare.move_scores) == (-8, {})
    assert (passed.score, passed.move_scores) == (-12, {PASS: -12})
    assert (over.score, over.move_scores) == (-64, {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT[1:], "found 64"),
        ("-" + TEXT, "found 66"),
        (SQUARES + "X O", "found 66"),
        ("XXOO X", "found 5"),
        (TEXT.replace("X", "Q", 1), "unexpected 'Q'"),
        (SQUARES, "then the side to move"),
        (DRAWN, "then the side to move"),
        ("\n".join(ROWS[1:]) + "\nO", "7 rows"),
        (DRAWN.replace("X", "XX", 1) + "\nO", "has 9 cells, and a row needs 8 squares"),
        ("".join(f"{8 - n} {row}\n" for n, row in enumerate(ROWS)) + "O", "from the top down"),
        (SQUARES.translate(str.maketrans("XO-", "01.")) + " 1", "which is Black"),
        ("*" + TEXT[1:], "black disc or a mark"),
        (TEXT + "; A1:+2;", "a1 is illegal"),
        (TEXT + "; D3:+66;", "from -64 to \\+64"),
        (TEXT + "; D3:+2; D3:+4;", "two different scores"),
        (TEXT + "; D3:+2; F4:", "expected a move and its score"),
        (SQUARES + " -4", "then the side to move .X or O., not '-4'"),
        (f"7 {TEXT[1:]} +8", "found 64"),
        ("X " + TEXT, "both Black and White"),
        (DRAWN.replace("\n", "  Black to move\n", 1).replace("X\n", "XO\n") + "X", "has 9 cells"),
        (DRAWN.replace("\n", "  Black (O) to move\n", 1), "both Black and White"),
        (TEXT + " d3 c4 +6", "either a game or a best line and its score"),
        (TEXT + " d3 (+6)", "either a game or a best line and its score"),
        ("f5d6  ?  c3 d3", "either a name or damaged moves"),
        ("f5 = 3 d6 = 2", "either a name or damaged moves"),
        ("f5=1 d6==2 a1=3 h8=4", "either a name or damaged moves"),
        ("f5 d6 c3 dd3", "move 4: 'dd3' is not a move"),
        ("f5 d6 c3 d33", "move 4: 'd33' is not a move"),
        ("f5 d6 c3\tdl", "move 4: 'dl' is not a move"),
        ("f5 d6 c3 dl 34-30", "move 4: 'dl' is not a move"),
        ("1. f5 d6 2. c3 sd3", "move 4: 'sd3' is not a move"),
        ("f5 d6 \u04413", "move 3: .* is not a move"),
        ("b:f5 w:d6 w:c3", "move 3: White plays c3, but it is Black's turn"),
        ("+f5-d6-c3", "move 3: White plays c3, but it is Black's turn"),
        ("37 43 18 0", "move 4: a1 is illegal.*numbers are read as actions"),
        ("37 43 18 77", "move 4: 77 is no action"),
        ("Tiger = f5a1", "move 2: a1 is illegal"),
        ("f5 d6 c3 / d3 c4", "move 4: '/ d3 c4' is either a name or damaged moves"),
        ("f5d6c3:d3c4", "move 4: ':d3c4' is either a name or damaged moves"),
        ("1. f5 d6 / 2. c3", "move 3: '/ 2. c3' is either a name or damaged moves"),
        (TEXT + ": d3c4", "move 1: ': d3c4' is either a name or damaged moves"),
        ("f5=? d6=? c3=?", "either a name or damaged moves"),
        ("f5d6c", "move 3: 'c' is not a move"),
        ("f5d6z9c3", "move 3: 'z9c3' is not a move"),
        ("z9d6c3", "move 1: 'z9d6c3' is not a move"),
        ("f5 d6 c9", "move 3: 'c9' is not a move"),
        ("f5d6Tiger", "move 3: 'Tiger' is not a move"),
        ("f5 d6 ?? c3 d3", "either a name or damaged moves"),
        ("1. f5 d6 2.", "move 3: '2.' is not a move"),
        ("f5pa", "move 2: pass is illegal"),
        (WIPEOUT + "a1", "move 10: a1 is illegal: the game is over"),
    ],
)
@pytest.mark.parametrize("above", ["", "f5\n"])
def test_damage_is_named_with_its_line(read, above, text, cause):
    with pytest.raises(InputError, match=f"input, line {1 + len(above) // 3}: .*{cause}"):
        read(above + text)


@pytest.mark.parametrize(
    "text",
    [
        "f5d6c3d3c4",
        "F5D6C3D3C4",
        "F5d6C3d3C4",
        "f5 d6 c3 d3 c4",
        "f5, d6, c3, d3, c4",
        "f5;d6;c3;d3;c4;",
        "f5\td6\tc3\td3\tc4",
        "f5-d6-c3-d3-c4",
        "1. f5 d6 2. c3 d3 3. c4",
        "1.f5 2.d6 3.c3 4.d3 5.c4!",
        "1. f5 d6\n2. c3 d3\n3. c4",
        "1. f5 d6 2. c3\nd3 3. c4",
        "17. f5d6c3d3c4",
        "f5/d6/c3/d3/c4",
        "+f5-d6+c3-d3+c4",
        "37 43 18 19 26",
        "[37, 43, 18, 19, 26]",
        "f5=0 d6=-1.5 c3=+2 d3=2 c4=0",
        "f5 +0  d6 -1  c3 +2  d3 -2  c4 +0",
        "f5(+0) d6(-1) c3 d3 {2} c4",
        "f5/0/1.5 d6//0.1 c3/2 d3 c4",
        "\uff46\uff15d6c3d3c4",
    ],
)
def test_a_transcript_reads_however_it_is_spelled(games, text):
    assert games(f"{text}\n{text}") == [game_of("f5d6c3d3c4")] * 2


def test_a_numbered_list_of_games_is_not_one_game(games):
    assert games("1. f5d6c3\n2. f5f6e6") == [game_of("f5d6c3"), game_of("f5f6e6")]


@pytest.mark.parametrize(
    ("tail", "tags"),
    [
        (" Parallel Opening", {"Name": "Parallel Opening"}),
        ("    2   F.A.T. draw", {"Name": "2   F.A.T. draw"}),
        (";Tiger", {"Name": "Tiger"}),
        ("\tthe e6 line", {"Name": "the e6 line"}),
        (" # before e6", {"Name": "before e6"}),
        (" # e6 comes next", {"Name": "e6 comes next"}),
        ("=e6f4", {"Name": "e6f4"}),
        (" = e6 +2", {"Name": "e6 +2"}),
        ("  the e6 f4 line", {"Name": "the e6 f4 line"}),
        ("=12", {"Name": "12"}),
        (" 33-31", {"Result": "33-31"}),
    ],
)
def test_text_after_the_moves_is_kept(games, tail, tags):
    assert games("f5f6" + tail) == [game_of("f5f6", **tags)]


@pytest.mark.parametrize("spelling", ["", "pa", "PS", "pass", " -- "])
def test_a_forced_pass_may_be_written_or_not(games, spelling):
    (game,) = games(BEFORE_PASS + spelling + "c5")
    assert game.moves[-2:] == (PASS, 34)


def test_moves_may_follow_a_start_position(games):
    assert plays(games(f"{TEXT}; d3c4\n{TEXT} 1. d3 c4")) == [(POSITION, (19, 26))] * 2


def test_an_illegal_move_keeps_its_kind_of_error(read):
    with pytest.raises(IllegalMoveError, match="line 3: move 2: a1 is illegal: it flips no disc"):
        read("f5\n\nf5a1")


def test_a_semicolon_starts_a_comment_but_hides_no_game(games):
    assert games("; my games\nf5\n;; the end") == [game_of("f5")]
    assert games("id;moves\n;f5d6") == [game_of("f5d6")]


@pytest.mark.parametrize(
    "text", ["B2 trap = f5d6", "B2 trap=f5d6", "B2 trap: 1. f5 d6", "B2 trap  f5 d6"]
)
def test_a_label_names_its_game(games, text):
    assert games(f"{text}\n{text}") == [game_of("f5d6", Name="B2 trap")] * 2


@pytest.mark.parametrize("gap", ["", " "])
def test_a_first_square_is_not_taken_for_the_side_nor_the_side_for_it(read, gap):
    squares = "O-" + SQUARES[2:63] + "O"
    drawn = "\n".join(gap.join(squares[at : at + 8]) for at in range(0, 64, 8))
    records = read(f"{drawn}\nX\nX {squares}")
    assert [str(record.position) for record in records] == [squares + " X"] * 2


def test_each_board_takes_its_own_caption(tmp_path):
    text = f"Problem 1: White to move\n{DRAWN}\n\nProblem 2: Black to move\n{DRAWN}\nThe end"
    reader = reader_of(tmp_path, text)
    assert [record.position.black_to_move for record in reader] == [False, True]
    assert reader.summary().startswith("passed over 3 captions ('Problem 1: White to move', ")


@pytest.mark.parametrize("text", ["f5\nnice one", f"{DRAWN} O\nTiger f5d6c3"])
def test_only_words_beside_a_board_are_a_caption(read, text):
    with pytest.raises(InputError, match="is neither a position nor a transcript"):
        read(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("Tiger f5d6c3", "put = or a tab between"), ("56 64 33 34", "numbers, but no game")],
)
def test_a_file_with_no_record_is_told_what_it_lacks(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_h8_survives(read):
    text = "-" * 61 + "XOX O"
    assert read(text)[0].position == Position(1 << 62, 1 << 61 | 1 << 63, False)


@pytest.mark.parametrize(
    "text", [f"{SQUARES} Black wins", f"{SQUARES} X wins", f"{SQUARES} X, won", f"X {SQUARES} wins"]
)
def test_a_winner_is_not_the_side_to_move(read, text):
    with pytest.raises(InputError, match="runs on from the side to move"):
        read(text)


@pytest.mark.parametrize(
    "caption",
    [
        "Black's move was f5",
        "Black's move, f5",
        "After Black's move",
        "Not Black's turn",
        "Not Black to move",
    ],
)
def test_a_caption_may_mention_a_side_that_is_not_to_move(read, caption):
    for text in (f"{DRAWN}\n{caption}", DRAWN.replace("\n", f"   {caption}\n", 1)):
        with pytest.raises(InputError, match="then the side to move"):
            read(text)
    assert read(f"{DRAWN}\n{caption}\nIt is White's turn.")[0].position == POSITION


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("f5 12 d6 7 c3 40 d3", "passed over 3 numbers ('12', '7', '40')"),
        ("f5,12,d6,7,c3,40,d3", "passed over 3 numbers ('12', '7', '40')"),
        ("f5 1 d6 2 c3 3 d3", "passed over 3 numbers ('1', '2', '3')"),
        ("1042 f5d6c3d3", "passed over 1 number ('1042')"),
        ("17: f5d6c3d3", "passed over 1 number ('17')"),
        ("1. f5 d6 2. c3 d3", None),
        ("1 f5 2 d6 3 c3 4 d3", None),
    ],
)
def test_numbers_that_count_no_moves_are_told(tmp_path, text, note):
    reader = reader_of(tmp_path, text)
    assert (list(reader.games()), reader.summary()) == ([game_of("f5d6c3d3")], note)


@pytest.mark.parametrize("below", ["f5f6", "id,moves\n1,f5f6"])
@pytest.mark.parametrize("first", ["Ann 34-30 f5 d6 c3 d3", "Group A1 F5D6C3"])
def test_a_game_is_no_title(tmp_path, read, first, below):
    with pytest.raises(InputError, match=r"line 1: .* has text before its moves"):
        read(f"{first}\n{below}")
    reader = reader_of(tmp_path, f"{first}\n{below}", skip_bad=True)
    assert (len(list(reader)), reader.summary()) == (1, "skipped 1 bad record")


def test_a_title_may_name_squares(read, games):
    assert games("Corners a1 h1 a8 h8\nf5") == [game_of("f5")]
    assert read(f"After f5 d6 c3\n{DRAWN}\nO")[0].position == POSITION


@pytest.mark.parametrize(
    "text",
    [
        "f5 d6\nc3 d3\nc4",
        "f5\nd6\nc3\nd3\nc4",
        "Moves: f5d6\n\nc3d3c4",
        "\u2022 f5d6c3d3c4",
        "- f5d6c3d3c4",
        "* F5 D6 C3 D3 C4",
        "B:f5, W:d6, B:c3, W:d3, B:c4",
        "1. Black: f5 2. White: d6 3. Black: c3 4. White: d3 5. Black: c4",
        "\u25cff5 \u25cbd6 \u25cfc3 \u25cbd3 \u25cfc4",
        "f5\u2192d6 -> c3 \u2192 d3 > c4",
        "['f5', 'd6', 'c3', 'd3', 'c4']",
        '["f5", "d6", "c3", "d3", "c4"]',
    ],
)
def test_a_transcript_as_it_is_posted(games, text):
    assert games(f"{text}\n{text}") == [game_of("f5d6c3d3c4")] * 2


@pytest.mark.parametrize("count", [0, -1])
def test_an_unfinished_game_s_counts_are_no_draw(games, count):
    assert games(f"f5d6\nBlack disks: {count}\nWhite disks: {count}") == [game_of("f5d6")]


def test_a_game_that_could_go_on_from_the_last_one_is_its_own(games):
    assert games("f5d6\nc4") == [game_of("f5d6"), game_of("c4")]


@pytest.mark.parametrize(
    "text",
    [
        "f5\nBlack: a\nResult: white\ne6\nBlack: b",
        "Black: a\nResult: 0-1\nf5\nBlack: b\ne6",
        "Black: a\nMoves: f5\nResult: 0-1\n\nBlack: b\nMoves: e6",
        "f5\n\nBlack: a\n\nRESULT: 0-1\n\ne6\n\nblack_player: b\nEvent:",
        "f5\nBlack: a\nResult: 0-1\n\nBlack: b\ne6",
    ],
)
def test_each_game_takes_its_own_tag_lines(games, text):
    assert games(text) == [game_of("f5", Black="a", Result="0-1"), game_of("e6", Black="b")]


@pytest.mark.parametrize(
    ("row", "gap"),
    [
        ("{}", ""),
        ("{}", " "),
        ("7,{}", ""),
        ("7,{}", "/"),
        ("Problem 7: {}", ""),
        ('{{"position": "{}"}}', ""),
    ],
)
@pytest.mark.parametrize("cut", [0, 1])
def test_a_cut_line_is_the_bad_one_wherever_it_stands(tmp_path, row, cut, gap):
    whole, part = gap.join(ROWS), gap.join([*ROWS[:4], ROWS[4][:4]])
    texts = [row.format(f"{part if n == cut else whole} O") for n in range(3)]
    messages = []
    reader = reader_of(tmp_path, "\n".join(texts), skip_bad=True, on_bad=messages.append)
    assert [record.position for record in reader] == [POSITION] * 2
    assert [f"line {cut + 1}: this is 6x6 in a file of 8x8" in each for each in messages] == [True]


@pytest.mark.parametrize(
    ("header", "row", "empty"),
    [
        ("  0 1 2 3 4 5 6 7", "{zero}|{bars}|", "."),
        ("  1 2 3 4 5 6 7 8", "{one} {spaced}", "-"),
        ("+ABCDEFGH", "{one}{run}", "+"),
        ("", "{run}", "\u30fb"),
        ("    a   b   c   d   e   f   g   h", "{one} | {boxes} |\n  " + "+---" * 8 + "+", " "),
        ("", "\u2502{spaced}\u2502", "_"),
    ],
)
def test_boards_as_other_programs_draw_them(read, header, row, empty):
    lines = [header]
    for zero, squares in enumerate(each.replace("-", empty) for each in ROWS):
        joins = {"run": "", "spaced": " ", "bars": "|", "boxes": " | "}
        forms = {name: gap.join(squares) for name, gap in joins.items()}
        lines.append(row.format(zero=zero, one=zero + 1, **forms))
    text = "\n".join([*lines, "White to move\n"])
    assert [record.position for record in read(text * 2)] == [POSITION] * 2


@pytest.mark.parametrize("gap", "| ,\t")
def test_a_grid_of_move_numbers_is_refused_as_such(read, gap):
    cells = {27: "O", 28: "X", 35: "X", 36: "O"}
    cells |= {square: n for n, square in enumerate(random_game(2).moves, 1)}
    rows = (gap.join(f"{cells.get(8 * r + c, '.'):>2}" for c in range(8)) for r in range(8))
    text = "  a  b  c  d  e  f  g  h\n" + "".join(f"{n}{gap}{r}\n" for n, r in enumerate(rows, 1))
    with pytest.raises(InputError, match="grid of move numbers"):
        read(text)


@pytest.mark.parametrize("line", [TEXT, "f5d6c3d3c4f4c5b3c2"])
def test_a_program_that_sends_a_line_and_waits_gets_its_record(monkeypatch, line):
    class Pipe(io.RawIOBase):
        unread = f"{line}\n".encode()

        def readable(self):
            return True

        def readinto(self, buffer):
            assert self.unread, "this read would wait for ever"
            data, self.unread = self.unread[: len(buffer)], self.unread[len(buffer) :]
            buffer[: len(data)] = data
            return len(data)

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(Pipe())))
    assert next(iter(Reader("-"))).place == "standard input, line 1"
