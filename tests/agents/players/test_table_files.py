import functools

import numpy as np
import pytest

from agents import make_agent
from agents.players.table_files import read_table
from agents.players.tables import TABLES
from othello_env import InputError
from tests import oracle
from tests.agents.helpers import choices

# No symmetry, so a table read sideways or upside down is noticed.
TABLE = (np.arange(64) * 37 % 101 - 50).reshape(8, 8)


def text_of(delimiter=",", cell=str, before=lambda row: "", order=None, size=8):
    rows = TABLE[:size, :size].tolist()
    return "".join(
        before(r) + delimiter.join(map(cell, rows[r])) + "\n" for r in order or range(size)
    )


def small_forms(size):
    letters, text = "abcdefgh"[:size], functools.partial(text_of, size=size)
    return [
        text(),
        "Version 2, 2024\n" + text(";", lambda w: str(w / 10).replace(".", ",")),
        f"  {' '.join(letters)}\n" + text(" ", before=lambda r: f"{r + 1} "),
        text(before=lambda r: f"{r + 1},", order=range(size)[::-1]),
        f",{','.join(map(str, range(size)))}\n" + text(before=lambda r: f"{r},"),
        f"{','.join(letters)},sum,mean\n" + text().replace("\n", ",7,7\n"),
        f"row,{','.join(letters)}\n" + text(before=lambda r: f"#{r + 1},"),
        "#1,2,3,4,5,6,7,8,9\n" + text(),
        f"# {' '.join(letters[::-1])}\n"
        + "".join(" ".join(map(str, row[size - 1 :: -1])) + "\n" for row in TABLE[:size]),
    ]


FORMS = {
    "plain": text_of(),
    "aligned": text_of(" ", "{:5}".format),
    "tabs in UTF-16": text_of("\t").encode("utf-16"),
    "Excel": ("\ufeffsep=;\n" + text_of(";") + ";;;;;;;\n").replace("\n", "\r\n"),
    "old Mac": text_of().replace("\n", "\r"),
    "decimal commas": text_of(";", lambda w: str(w / 10).replace(".", ",")),
    "quoted decimal commas": text_of(",", lambda w: f'"{w / 10}"'.replace(".", ",")),
    "three decimals": text_of(",", lambda w: f"{w:.3f}"),
    "numpy": text_of(" ", lambda w: f"{w / 100:.18e}"),
    "minus signs": text_of().replace("-", "\u2212"),
    "accounting": text_of("\t", lambda w: f"({-w})" if w < 0 else str(w)),
    "labelled": "Gewichte für 2024\n\n,A,B,C,D,E,F,G,H\n" + text_of(before=lambda r: f"{r + 1},"),
    "row 8 on top": text_of(before=lambda r: f"{r + 1},", order=range(7, -1, -1)),
    "lettered text": "  a b c d e f g h\n" + text_of(" ", before=lambda r: f"{r + 1} "),
    "notes column": "a,b,c,d,e,f,g,h,note\n" + text_of().replace("\n", ",edge\n"),
    "thousands": text_of(";", lambda w: f"{w * 100:,.1f}"),
    "pandas": ",0,1,2,3,4,5,6,7\n" + text_of(before=lambda r: f"{r},"),
    "indented": ",,My table\n" + text_of(before=lambda r: ",,").replace("\n", ",,\n") + "A note\n",
    "Python": "# weights\n" + str(TABLE.tolist()).replace("], ", "],  # a row\n"),
    "marked header": "#,h,g,f,e,d,c,b,a\n"
    + "".join(f"{r + 1},{','.join(map(str, TABLE[r, ::-1]))}\n" for r in range(8)),
    "commented header": "# h g f e d c b a\n"
    + "".join(" ".join(map(str, row[::-1])) + "\n" for row in TABLE),
    "marked labels": "row,a,b,c,d,e,f,g,h\n" + text_of(before=lambda r: f"#{r + 1},"),
    "old rows left as comments": "#1,2,3,4,5,6,7,8,9\n# 1,2,3,4,5,6,7,8\n" + text_of(),
    "Markdown": text_of(" | ", before=lambda r: "| ").replace("\n", " |\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_way_of_saving_gives_the_same_table(tmp_path, form):
    content = FORMS[form]
    (tmp_path / "t").write_bytes(content if isinstance(content, bytes) else content.encode())
    weights = read_table(tmp_path / "t")
    assert weights[0] < 0
    assert np.array_equal(weights * TABLE[0, 0], TABLE.ravel() * weights[0])


@pytest.mark.parametrize("size", [4, 6])
def test_a_small_table_is_read_and_plays_on_its_own_board(tmp_path, size):
    for content in small_forms(size):
        (tmp_path / "t").write_text(content)
        weights = read_table(tmp_path / "t")
        assert np.array_equal(weights * TABLE[0, 0], TABLE[:size, :size].ravel() * weights[0]), (
            content
        )
    position = oracle.random_position(0, 2 * size, size)
    from_file, from_array = make_agent(f"weights:{tmp_path / 't'}"), make_agent(TABLE[:size, :size])
    assert choices(from_file, position) == choices(from_array, position)
    with pytest.raises(InputError, match=f"plays on {size}x{size}, but the board is 8x8"):
        from_file.act(oracle.random_position(0, 9))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "found 0 rows"),
        (text_of(order=range(6)), "expected 8 rows of 8 numbers, and found 6"),
        (text_of(order=range(4)), "expected 8 rows of 8 numbers, and found 4"),
        (text_of(size=6, order=range(4)), "expected 6 rows of 6 numbers, and found 4"),
        ("1,2,3,4,5\n" * 6, "line 1 has 5 cells, and a row needs 6"),
        ("a,b,c,d,e\n" + "1,2,3,4,5\n" * 6, "line 1 must name column f"),
        (text_of(size=5), "expected 4 rows of 4 numbers, and found 5"),
        (text_of(size=4).replace("-13,", "x,", 1), "line 1, column b: 'x'"),
        (text_of(order=range(7)), "found 7 rows, on lines 1 to 7"),
        (text_of() * 2, "found 16 rows"),
        (text_of().replace("-50,", "", 1), "line 1 has 7 cells"),
        (text_of().replace("-13,", ",", 1), "line 1, column b: an empty cell"),
        (text_of().replace("-13,", "nan,", 1), "line 1, column b: 'nan' is not a number"),
        (text_of(";").replace("-13;", "1,200;", 1), "thousands or a fraction"),
        (text_of(";").replace("-13;", "1.200;", 1), "thousands or a fraction"),
        (text_of().replace("-50,", "#N/A,", 1), "line 1, column a: '#N/A'"),
        ("row,a,b,c,d,e,f,g\n" + text_of(), "line 1 must name column h"),
        ("PK\x03\x04", "save it as CSV"),
        ("1,2\n" * 20_000, "by line 12501 it is over the limit of 50,000"),
    ],
    ids=range(19),
)
def test_a_bad_table_names_the_place(tmp_path, content, cause):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=f"t.csv: .*{cause}"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("options", ["", ":depth=2"])
def test_a_file_of_fractions_plays_and_ties_as_the_built_in_table(tmp_path, options):
    np.savetxt(tmp_path / "t", TABLES["evaluation2"].reshape(8, 8) / 10)
    own, known = (
        make_agent(f"weights{options}:{tmp_path / 't'}"),
        make_agent("evaluation2" + options),
    )
    for position in (oracle.random_position(seed, 40) for seed in range(30)):
        assert choices(own, position, 10) == choices(known, position, 10)
