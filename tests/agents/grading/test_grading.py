import threading

import numpy as np
import pytest

from agents import grade, make_agent
from othello_env import InputError, PositionBatch, move_text
from othello_env.formats.jsonl import write_tactic
from othello_env.formats.records import Tactic
from solvers import make_dataset, solve
from solvers.endgame import batch
from tests import oracle
from tests.agents.helpers import mock_spec
from tests.stored import games_file, position_of, random_game, rows_in
from tests.support import outside_data

POSITIONS = [oracle.random_position(seed, 3 + seed % 3) for seed in range(60)]
MEASURES = ("positions", "optimal_rate", "mean_disc_loss", "thrown_rate")


def first_move(position):
    return position.legal_moves()[0]


def true_scores(position):
    return {move: -oracle.minimax(str(position.play(move))) for move in position.legal_moves()}


def expected(positions):
    scores = [true_scores(position) for position in positions]
    best = np.array([max(each.values()) for each in scores])
    got = np.array([each[min(each)] for each in scores])
    thrown = ((best > 0) & (got <= 0)) | ((best == 0) & (got < 0))
    figures = len(positions), np.mean(best == got), np.mean(best - got), np.mean(thrown)
    return pytest.approx(dict(zip(MEASURES, figures, strict=True)))


def measures(report):
    return {name: report[name] for name in MEASURES}


def suite(path, labels):
    path.write_text("".join(f"{p};{labels(true_scores(p))}\n" for p in POSITIONS))
    return path


def items(scores, moves):
    return "".join(f" {move_text(move)}:{scores[move]:+};" for move in moves)


@pytest.fixture
def no_solver(monkeypatch):
    monkeypatch.delattr(batch, "solve_batch")


@pytest.mark.parametrize(
    "labels",
    [
        lambda scores: "",
        lambda scores: f" {max(scores.values()):+};",
        lambda scores: items(scores, [min(scores, key=scores.get)]),
    ],
    ids=["none", "bare score", "only the worst move"],
)
def test_what_a_suite_does_not_label_is_solved(tmp_path, labels):
    report = grade(first_move, suite(tmp_path / "suite.obf", labels))
    assert measures(report) == expected(POSITIONS)
    assert report["thrown_rate"] > 0
    assert report["solved"] > 50
    assert measures(report["by_empties"][4]) == expected([p for p in POSITIONS if p.empties == 4])


@pytest.mark.usefixtures("no_solver")
def test_a_labelled_suite_needs_no_solver_and_lists_its_worst_mistakes(tmp_path):
    report = grade(first_move, suite(tmp_path / "s.obf", lambda s: items(s, s)), worst=3)
    assert measures(report) == expected(POSITIONS)
    losses = [max(s.values()) - s[min(s)] for s in map(true_scores, POSITIONS)]
    assert [mistake["loss"] for mistake in report["worst"]] == sorted(losses)[:-4:-1]
    assert report["worst"][0]["position"] == str(POSITIONS[np.argmax(losses)])


def test_a_dataset_is_graded_on_its_test_split_whatever_the_workers(tmp_path, othello):
    make_dataset(tmp_path, positions=900, empties=(3, 5))
    held_out = [position_of(row) for row in rows_in(tmp_path) if row["split"] == "test"]
    assert measures(grade(first_move, tmp_path)) == expected(held_out)
    fours = [position for position in held_out if position.empties == 4]
    assert measures(grade(first_move, tmp_path, empties=(4, 4), limit=9)) == expected(fours[:9])

    def report(*options):
        command = "grade", "random", "--on", tmp_path, "--split", "all", "--json"
        return othello(*command, *options).json_lines[0]

    assert report("--workers", 1) == report("--workers", 4) != report("--seed", 1)
    table = othello("grade", "random:exact=5", "--on", tmp_path).out
    assert ["All", str(len(held_out)), "100.0%", "0.00", "0.0%"] in map(
        str.split, table.split("\n")
    )


def test_games_are_graded_in_a_range_and_the_agent_can_see_their_moves(tmp_path):
    games = [random_game(seed) for seed in range(5)]

    class Historian:
        def choose(self, turns):
            return np.array([first_move(turns.game(row).final) for row in range(len(turns))])

    report = grade(Historian(), games_file(tmp_path / "games.txt", games), empties=(2, 4))
    visited = [p for game in games for p in game.positions() if 2 <= p.empties <= 4]
    assert measures(report) == expected([p for p in visited if not p.is_over])


@pytest.mark.usefixtures("no_solver")
def test_a_tactics_suite_reports_the_found_rate_without_the_solver(tmp_path, othello):
    positions = [oracle.random_position(seed, 45) for seed in range(4)]
    lines = []
    for number, position in enumerate(positions):
        moves = position.legal_moves()
        lines.append(write_tactic(position, Tactic("corner", 3, tuple(moves[bool(number) :]))))
    file = tmp_path / "tactics.jsonl"
    file.write_text("\n".join(lines))
    report = grade(first_move, file)
    assert (report["positions"], report["found_rate"]) == (4, 0.25)
    assert (report["found_low"], report["found_high"]) == pytest.approx((0.046, 0.699), abs=1e-3)
    assert "optimal_rate" not in report
    assert "Found" in othello("grade", "greedy", "--on", file).out


def test_the_solver_is_perfect_on_a_published_suite():
    with make_agent("random:exact=16") as perfect:
        report = grade(perfect, outside_data("positions/fforum-1-19.obf"))
    assert (report["positions"], report["optimal_rate"], report["solved"]) == (19, 1, 0)


def test_a_score_that_a_move_beats_is_refused(tmp_path):
    with pytest.raises(InputError, match="line 1: the scores are wrong"):
        grade(first_move, suite(tmp_path / "suite.obf", lambda _: " -64;"), workers=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gredy", "--on", str(POSITIONS[0])], "Did you mean 'greedy'"),
        (["greedy", "--on", "missing.obf"], "no such file"),
        (["greedy", "--on", str(oracle.random_position(0, 40))], "beyond the solver"),
        (["greedy", "--on", str(POSITIONS[0]), "--empties", "9-12"], "no position with 9-12"),
        (["greedy", "--on", str(POSITIONS[0]), "--empties", "12-9"], "at least 12"),
        (["greedy", "--on", "X" * 64 + " X"], "their games are over"),
    ],
)
def test_bad_input_is_named(othello, arguments, cause):
    outcome = othello("grade", *arguments)
    assert outcome.status == 2
    assert cause in outcome.err


def test_a_python_player_runs_in_the_calling_thread_and_prints_aside(othello, tmp_path):
    make_dataset(tmp_path / "data", positions=600, empties=(3, 4))
    (tmp_path / "bot.py").write_text(
        "import threading\n"
        "def choose(position):\n"
        "    print(threading.current_thread().name)\n"
        "    return position.legal_moves()[0]\n"
    )
    options = ["--on", tmp_path / "data", "--split", "all", "--workers", 3, "--json"]
    outcome = othello("grade", f"python:{tmp_path / 'bot.py'}:choose", *options)
    assert outcome.json_lines[0]["positions"] == 600
    threads = {line for line in outcome.err.splitlines() if not line.startswith("Compiling")}
    assert threads == {threading.current_thread().name}
    assert "one split of" in othello("grade", "greedy", "--on", tmp_path / "data/test").err


def test_the_worst_legal_move_stands_in_for_an_illegal_one():
    positions = [oracle.random_position(seed, 5 + seed % 2) for seed in range(30)]
    positions = [each for each in positions if not each.is_over]
    truths = {each: solve(each, all_moves=True) for each in positions}
    spreads = [t.score - min(t.moves.values()) for p, t in truths.items() if p.empties == 5]

    assert 0 in spreads  # where all moves are tied, an illegal one is still not optimal

    for bad in ("d4", 27, -1, "z9", "garbage", None):
        report = grade(
            lambda p, bad=bad: bad if p.empties == 5 else truths[p].move, positions, worst=1
        )
        assert report["legal_rate"] == pytest.approx(1 - len(spreads) / len(positions))
        assert report["optimal_rate"] == report["legal_rate"]
        assert report["mean_disc_loss"] == sum(spreads) / len(positions)
        assert (report["worst"][0]["loss"], report["worst"][0]["legal"]) == (max(spreads), False)


def test_an_engines_illegal_move_is_counted_too(tmp_path):
    report = grade(mock_spec("nboard", tmp_path, "illegal"), [random_game(0)], empties=(3, 8))
    assert report["legal_rate"] == 1 - 1 / report["positions"]


def test_a_files_scores_past_the_solvers_limit_are_estimates(tmp_path, othello):
    early = oracle.random_position(0, 59)
    claimed = {move: -2 * number for number, move in enumerate(early.legal_moves()[::-1])}
    file = tmp_path / "early.obf"
    file.write_text(f"{early};{items(claimed, claimed)}\n")
    report = grade(first_move, file)
    assert (report["exact"], report["by_empties"][59]["exact"]) == (False, False)
    assert (report["positions"], report["mean_disc_loss"], report["optimal_low"]) == (0, None, None)
    assert report["estimated"]["mean_disc_loss"] == 4
    for agents in (["greedy"], ["greedy", "random"]):
        shown = othello("grade", *agents, "--on", file).out
        assert "Agrees" in shown
        assert "95%" not in shown


def test_several_files_and_a_folder_of_games_are_one_source(tmp_path, othello):
    games = [random_game(seed) for seed in range(4)]
    files = [games_file(tmp_path / f"{half}.txt", games[half : half + 2]) for half in (0, 2)]
    report = grade("greedy", games, empties=(3, 4))
    assert grade("greedy", tmp_path, empties=(3, 4)) == report
    command = "grade", "greedy", "--on", files[0], "--on", files[1], "--empties", "3-4", "--json"
    assert othello(*command).json_lines[0]["disc_loss_high"] == report["disc_loss_high"]


def test_lists_batches_and_games_datasets_are_graded_as_files_are(othello, tmp_path):
    games = [random_game(seed) for seed in range(6)]
    file = games_file(tmp_path / "games.txt", games)
    make_dataset(tmp_path / "games", games="all", files=file, validation=0, test=1)
    late = [p for game in games for p in game.positions() if 3 <= p.empties <= 5 and not p.is_over]
    expected = grade("greedy", file, empties=(3, 5))
    for source in (
        games,
        [game.transcript for game in games],
        late,
        map(str, late),
        PositionBatch(late),
        tmp_path / "games",
    ):
        assert grade("greedy", source, empties=(3, 5)) == expected
    assert othello("convert", tmp_path / "games", "--to", "transcript").out == file.read_text()
    for source, cause in ((7, "a list of positions or games"), ([late[0], 7], "item 2: ")):
        with pytest.raises(InputError, match=cause):
            grade("greedy", source)


def test_a_dataset_of_positions_converts_with_its_scores(othello, tmp_path):
    make_dataset(tmp_path / "data", positions=20, empties=(3, 4))
    assert othello("convert", tmp_path / "data", "-o", tmp_path / "all.obf").status == 0
    checked = othello("solve", tmp_path / "all.obf", "--check", "--all-moves")
    assert "all 20 positions agree" in checked.err
