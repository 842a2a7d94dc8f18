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


def text_of(delimiter=",", cell=str, before=lambda row: "", order=range(8)):
    return "".join(before(r) + delimiter.join(map(cell, TABLE[r].tolist())) + "\n" for r in order)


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


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "found 0 rows"),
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
    ids=range(12),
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
