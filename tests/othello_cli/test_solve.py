import pytest

from othello_env import Position, move_text
from tests import oracle
from tests.solvers.plain_search import plain_move_scores, plain_score
from tests.support import outside_data

POSITIONS = [oracle.random_position(seed, 4 + seed) for seed in range(8)]


def obf(position, error=0):
    scores = plain_move_scores(position).items()
    return f"{position};" + "".join(f" {move_text(m)}:{s + error:+};" for m, s in scores) + "\n"


@pytest.mark.parametrize("threads", [1, 2])
def test_json_has_a_line_for_each_position_in_order(othello, threads):
    suite = "".join(map(obf, POSITIONS))
    run = othello(
        "solve", "-", "--json", "--all-moves", "--check", "--threads", threads, stdin=suite
    )
    assert run.status == 0
    assert [line["position"] for line in run.json_lines] == list(map(str, POSITIONS))
    for line, position in zip(run.json_lines, POSITIONS, strict=True):
        assert line["score"] == plain_score(position) == line["moves"][line["move"]]
        assert line["pv"][0] == line["move"]
        assert line["nodes"] > 0


def test_position_text_may_start_with_an_empty_square(othello):
    run = othello("solve", "--OX" + "X" * 60 + " X")
    assert run.status == 0
    assert "+64   b1" in run.out
    assert "win" in othello("solve", "--OX" + "X" * 60 + " X", "--wld").out


def test_a_game_is_solved_at_the_given_empties(othello):
    position, moves = Position.initial(), []
    while position.empties > 3:
        moves.append(position.legal_moves()[0])
        position = position.play(moves[-1])
    run = othello(
        "solve", "".join(move_text(m) for m in moves if m != 64), "--empties", 8, "--json"
    )
    assert Position.parse(run.json_lines[0]["position"]).empties == 8


def test_a_wrong_file_fails_the_check(othello):
    run = othello("solve", "-", "--check", stdin=obf(POSITIONS[0]) + obf(POSITIONS[1], error=-2))
    assert run.status == 1
    assert "line 2: the score is" in run.err
    assert "1 disagree" in run.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([str(POSITIONS[0]), "--check"], "no score to check"),
        ([str(Position.initial())], "60 empties"),
        ([str(POSITIONS[0]), "--algorithm", "psv"], "Did you mean 'pvs'"),
        ([str(POSITIONS[0]), "--timeout", "0"], "timeout"),
        ([str(POSITIONS[0])[1:]], "64"),
    ],
)
def test_bad_input_exits_with_its_cause(othello, arguments, cause):
    run = othello("solve", *arguments)
    assert run.status == 2
    assert cause in run.err


def test_a_timeout_is_reported_and_is_no_score(othello):
    run = othello("solve", "f5d6", "--timeout", "0.05", "--json")
    assert run.status == 1
    assert run.json_lines[0]["stopped"]
    assert run.json_lines[0]["score"] is None


def test_the_comparison_adds_up(othello):
    suite = "".join(map(obf, POSITIONS))
    report = othello("compare", "-", "--json", stdin=suite).json_lines[0]
    solved = othello("solve", "-", "--json", "--algorithm", "pvs", stdin=suite).json_lines
    totals = report["totals"]
    assert totals["all"]["wld_pvs"] + totals["all"]["exact_pvs"] == sum(s["nodes"] for s in solved)
    assert totals["won"]["positions"] == sum(line["score"] > 0 for line in solved)
    assert totals["lost"]["positions"] == sum(line["score"] < 0 for line in solved)
    assert f"{totals['all']['wld_mtdf']:,}" in othello("compare", "-", stdin=suite).out


@pytest.mark.parametrize("algorithm", ["auto", "mtdf", "pvs"])
def test_every_move_of_the_first_ffo_problems(othello, algorithm):
    suite = outside_data("positions/fforum-1-19.obf")
    run = othello("solve", suite, "--check", "--all-moves", "--algorithm", algorithm)
    assert (run.status, "all 19 positions agree" in run.err) == (0, True)


@pytest.mark.parametrize("algorithm", ["mtdf", "pvs"])
def test_the_middle_ffo_problems(othello, algorithm):
    suite = outside_data("positions/fforum-20-39.obf")
    run = othello("solve", suite, "--check", "--algorithm", algorithm)
    assert (run.status, "all 20 positions agree" in run.err) == (0, True)


def test_small_boards_are_solved_with_their_own_move_texts(othello):
    (four,) = othello("solve", "----/-OX-/-XO-/---- X", "--all-moves", "--json").json_lines
    assert four["moves"] == dict.fromkeys(["b1", "a2", "d3", "c4"], -10)
    (six,) = othello("solve", "c2", "--size", 6, "--json").json_lines
    assert (six["score"], six["nodes"]) == (4, 1)
    stopped = othello("solve", "c2", "--size", 6, "--no-book", "--timeout", 0.01, "--json")
    assert (stopped.status, stopped.json_lines[0]["score"]) == (1, None)
