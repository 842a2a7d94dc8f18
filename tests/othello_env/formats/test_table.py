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
        ("id,moves\n1,f5d6\n2,f5a1", "line 3: move 2: a1 is illegal"),
        ("problem,empties,first_move\n1,14,g8", "no game or position was found"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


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
