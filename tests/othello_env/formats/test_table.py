import pytest

from othello_env import InputError
from tests.othello_env.formats.examples import START, game_of, plays, reader_of

GAMES = [game_of("f5d6c3"), game_of("f5f6e6f4")]
POSITION = GAMES[0].final


@pytest.mark.parametrize(
    "text",
    [
        "id,winner,game_moves\n1,1,f5d6c3\n2,-1,f5f6e6f4",
        "id;winner;game_moves;\n1;1;f5d6c3;\n;;;\n2;-1;f5f6e6f4;",
        "id\tpartie\n1\tF5 D6 C3\n2\tF5 F6 E6 F4",
        "My games, 2024\n\nid,winner,moves\n1,1,f5d6c3\n# a remark\n2,-1,f5f6e6f4",
        "sep=;\nMoves;id\nf5d6c3;1\nf5f6e6f4;2",
        '"id","note","moves"\n"1","a, ""b""\nc","f5,d6,c3"\n"2","","f5f6e6f4"',
        "1,1,f5d6c3\n2,-1,f5f6e6f4",
        "p1,p2,moves\na1,b2,f5d6c3\nb2,a1,f5f6e6f4",
        ";moves\n0;['f5', 'd6', 'c3']\n1;['f5', 'f6', 'e6', 'f4']",
        'id,moves\n1,"[37, 43, 18]"\n2,[37 45 44 29]',
        "moves\nf5d6c3\nf5f6e6f4",
        "opening,moves\nf5d6,f5d6c3\nf5f6,f5f6e6f4",
        "first,played\nf5,f5d6c3\nf5,f5f6e6f4",
        "id,moves\n1,f5d6c3\nid,moves\n2,f5f6e6f4",
        "| id | moves |\n|---|---|\n| 1 | f5d6c3 |\n| 2 | f5f6e6f4 |",
    ],
)
def test_the_column_of_moves_is_found(games, text):
    assert plays(games(text)) == plays(GAMES)


def test_other_columns_become_tags(games):
    (game,) = games('black,WHITE,id,moves\n"Smith, ""J""",f5 fan,7,f5d6c3')
    assert game.tags == {"Black": 'Smith, "J"', "White": "f5 fan", "id": "7"}


def test_positions_scores_and_starts(read):
    squares, side = str(POSITION).split()
    (scored,) = read(f"name,position,best,score\na,{POSITION},d3,-4")
    (split,) = read(f"board,side\n{squares},{side}")
    (played,) = read(f"start,moves\n{POSITION},d3c4")
    assert (scored.position, scored.score, split.position) == (POSITION, -4, POSITION)
    assert plays([played.game]) == [(POSITION, (19, 26))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("one,two\nf5d6,f5f6", "could be 'one' or 'two'"),
        ("id,moves\n1,f5d6\n2,", "line 3: column 2 has no moves"),
        ("id,partie\n1,rubbish\n2,f5d6", "line 2: move 1: 'rubbish' is not a move"),
        ("id,moves\n1,f5d6\n2,f5,d6,c3", "line 3: the row has 4 cells and the header 2"),
        (f"id,position\n1,{START}\n2,rubbish", "line 3: 'rubbish' is not a position"),
        ("id,moves\n1,", "is a table's header, but no row below holds moves"),
        ("id,moves\n1,f5d6\n2,f5a1", "line 3: move 2: a1 is illegal"),
        ("black,white,moves\n#4450,f5d6\nAnn,Bob,f5d6", "line 2: column 3 has no moves"),
        ("black,moves\n#4450,xx\nAnn,f5d6", "line 2: move 1: 'xx' is not a move"),
        ("moves,black\nf5d6,Ann\n%xx,Bob", "line 3: move 1: 'xx' is not a move"),
        ("problem,empties,first_move\n1,14,g8", "no game or position was found"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("names", [["Ann", "#4450", "%eve", "//x"], ["#4450", "%eve", "#"]])
def test_a_name_may_begin_with_a_comment_mark(games, delimiter, names):
    rows = "".join(f"{name}{delimiter}f5d6\n" for name in names)
    header = f"# my games, all of them\nblack{delimiter}moves\n"
    assert games(header + rows) == [game_of("f5d6", Black=name) for name in names]
    assert games(rows) == [game_of("f5d6", Name=name) for name in names]


def test_a_long_table_may_have_only_such_names(games):
    assert len(games("black,moves\n" + "#4450,f5d6\n" * 1500 + "Ann,f5d6")) == 1501


@pytest.mark.parametrize(
    ("header", "tag"),
    [("#,moves", "#"), ("%won,moves", "%won"), ("#id,partie", "#id"), ("# id,moves", "id")],
)
def test_a_header_may_begin_with_a_comment_mark(games, header, tag):
    assert games(f"{header}\n1,f5d6") == [game_of("f5d6", **{tag: "1"})]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("id,moves\n# 1,f5f6\n2,f5d6", "1 commented row ('# 1,f5f6')"),
        ("moves,id\n#f5f6,1\nf5d6,2", "1 commented row ('#f5f6,1')"),
        ("id,moves,black\n# 1,f5f6\n2,f5d6,Ann", "1 commented row ('# 1,f5f6')"),
        ("7,1,f5d6", "2 cells ('7', '1')"),
        ("a,a,moves\n1,2,f5d6", "1 cell ('a')"),
        (",moves\n0,f5d6", "1 cell ('0')"),
    ],
)
def test_what_no_record_keeps_is_told(tmp_path, text, note):
    reader = reader_of(tmp_path, text)
    assert [game.transcript for game in reader.games()] == ["f5d6"]
    assert reader.summary() == f"passed over {note}"


@pytest.mark.parametrize(
    "text",
    [
        "board,winner,to_move\n{},black,white",
        "%board,winner,Zug\n{},X,O",
        "side,board\nO,{}",
        "board,turn,player\n{},4,O",
        "board,turn\n{} O,4",
        "1;{};w",
    ],
)
def test_the_side_to_move_is_found(read, text):
    assert read(text.format(str(POSITION)[:64]))[0].position == POSITION


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("board,winner\n{},X", "side to move must be X or O"),
        ("board,side\n{},1", "side to move must be X or O.*not '1'"),
        ("board,a,b\n{},X,O", "side to move could be column 'a' or 'b'"),
        ("board,to_move\n{} O,X", "both Black and White"),
        ("id,board,all\n1,{} O,d3:+2 f4:", "expected a move and its score"),
    ],
)
def test_a_doubtful_position_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text.format(str(POSITION)[:64]))


def test_scores_may_lie_in_several_cells(read):
    (record,) = read(f"position,score,moves\n{POSITION} d3:-2,6,f4:+4 g5:0")
    assert (record.score, record.move_scores) == (6, {19: -2, 29: 4, 38: 0})


def test_a_stray_quote_costs_one_row(tmp_path):
    text = 'name,moves\n"a,f5d6c3d3\nb,f5f6e6f4\nc,f5d6c3d3\n'
    reader = reader_of(tmp_path, text, skip_bad=True)
    assert [game.tags["name"] for game in reader.games()] == ["b", "c"]
    assert reader.bad == 1


def test_a_spreadsheet_error_is_no_comment(read, games):
    assert plays(games("id,moves\n1,f5d6\n#REF!,f5f6\n# 3,f5f4\n")) == plays(
        [game_of("f5d6"), game_of("f5f6")]
    )
    with pytest.raises(InputError, match="line 2: the score '#DIV/0!' is not a number"):
        read(f"position,score\n{START},#DIV/0!\n")
    with pytest.raises(InputError, match="line 2: '#N/A' is neither"):
        read("f5d6\n#N/A\n")


@pytest.mark.parametrize(
    ("header", "note"),
    [
        ("board,label", "took column 'label' as the side to move"),
        ("board,to_move", None),
    ],
)
def test_a_guess_at_the_side_s_column_is_told(tmp_path, header, note):
    reader = reader_of(tmp_path, f"{header}\n{str(POSITION)[:64]},O")
    assert ([record.position for record in reader], reader.summary()) == ([POSITION], note)
