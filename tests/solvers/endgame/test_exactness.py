import functools

import numpy as np
import pytest

from othello_env import PASS, Position
from othello_env._runtime.threads import new_stop_flag
from othello_env.game.boards import as_boards
from solvers import solve, solve_batch
from solvers.endgame import entry
from solvers.endgame.drivers import ALGORITHMS
from solvers.endgame.workspace import Workspace
from solvers.evaluator.weights import Weights, default_weights
from tests import oracle
from tests.solvers.endgame.windows import ceiling_of, search_window
from tests.solvers.plain_search import plain_move_scores, plain_score, scattered, score_of_line


@functools.cache
def cases(low, high, count):
    """Positions from play and scattered ones, each with its score by plain minimax."""
    makers = (oracle.random_position, scattered)
    positions = [makers[n % 2](n, low + n // 2 % (high - low + 1)) for n in range(count)]
    return positions, [plain_score(position) for position in positions]


def random_weights():
    rng = np.random.default_rng(0)
    blank = Weights.zeros()
    arrays = (blank.tables, blank.midgame_spreads, blank.endgame_spreads)
    return Weights(*(rng.integers(-(2**15), 2**15, each.shape, np.int16) for each in arrays))


def test_the_judge_agrees_with_the_naive_oracle():
    positions, scores = cases(1, 5, 150)
    assert [oracle.minimax(str(position)) for position in positions] == scores


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("sizes", [(1, 10, 3000), (11, 13, 150)])
def test_scores_and_best_moves_are_those_of_minimax(algorithm, sizes):
    positions, scores = cases(*sizes)
    assert {-64, 64} <= set(scores)
    assert any(position.must_pass for position in positions)
    solved = solve_batch(positions, algorithm=algorithm)
    assert solved.scores.tolist() == scores
    for position, move, score in zip(positions, solved.moves, scores, strict=True):
        assert move == -1 if position.is_over else plain_score(position.play(move)) == -score
    signs = solve_batch(positions, algorithm=algorithm, wld=True).scores
    assert signs.tolist() == np.sign(scores).tolist()


@pytest.mark.parametrize("wld", [False, True])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_line_replays_to_its_score_and_every_move_is_scored(algorithm, wld):
    stated = np.sign if wld else int
    for number, (position, score) in enumerate(zip(*cases(1, 12, 300), strict=True)):
        solution = solve(position, algorithm, wld=wld, all_moves=number % 4 < 2)
        assert solution.score == stated(score) == stated(score_of_line(position, solution.pv))
        assert solution.lower <= score <= solution.upper
        assert solution.move == next(iter(solution.pv), None)
        assert not solution.stopped
        if solution.moves is not None:
            expected = plain_move_scores(position)
            assert solution.moves == {move: stated(each) for move, each in expected.items()}


def test_every_symmetry_has_the_same_score():
    positions, scores = cases(11, 13, 150)
    for index in range(8):
        assert solve_batch([p.transform(index) for p in positions]).scores.tolist() == scores


@pytest.mark.parametrize("make", [Weights.zeros, random_weights])
def test_weights_never_change_a_score(make):
    positions, scores = cases(11, 13, 150)
    assert solve_batch(positions, weights=make()).scores.tolist() == scores
    # These are large enough for selective passes, whose guesses are now nonsense.
    large = [oracle.random_position(seed, 18) for seed in range(6)]
    assert np.array_equal(
        solve_batch(large, weights=make()).scores, solve_batch(large, algorithm="pvs").scores
    )


@pytest.mark.parametrize(("empties", "seed"), [(21, 1), (22, 2), (24, 0)])
def test_auto_agrees_with_a_published_driver_where_every_selective_pass_runs(empties, seed):
    position = oracle.random_position(seed, empties)
    solution = solve(position)
    assert solution.score == solve(position, "mtdf").score == score_of_line(position, solution.pv)


@pytest.mark.parametrize("megabytes", [0.0002, 0.01, 16])
def test_tiny_and_warm_tables_agree(megabytes):
    positions, scores = cases(11, 13, 150)
    workspace = Workspace(20, 1, megabytes, default_weights(), new_stop_flag())
    boards, no_moves = as_boards(positions), np.zeros((0, 65), np.int8)
    for driver in range(len(ALGORITHMS)):
        results = np.zeros((len(boards), entry.LINE), np.int64)
        entry.run_member(workspace.solvers, 0, boards, driver, False, False, results, no_moves)
        assert results[:, entry.LOWER].tolist() == results[:, entry.UPPER].tolist() == scores


def test_every_window_fails_soft_on_the_right_side():
    positions, scores = cases(3, 13, 44)
    workspace = Workspace(14, 1, 1, default_weights(), new_stop_flag())
    rng = np.random.default_rng(0)
    windows = [(low, high) for low in range(-65, 66, 2) for high in range(low, 66, 2)]
    for position, score in zip(positions, scores, strict=True):
        for low, high in rng.permutation(windows)[:400]:
            found = search_window(workspace.solvers, position.player, position.opponent, low, high)
            if score < low:
                assert score <= found < low
            elif score > high:
                assert high < found <= score
            else:
                assert found == score


@pytest.mark.parametrize(("threads", "memory"), [(2, 256), (2, 1), (5, 1)])
def test_a_team_agrees_with_one_thread(threads, memory):
    for seed in range(12):
        position = oracle.random_position(seed, 16 + seed % 3) if seed % 4 else scattered(seed, 16)
        team = solve(position, ALGORITHMS[seed % 3], threads=threads, memory=memory)
        assert team.score == solve(position).score == score_of_line(position, team.pv)


def test_a_row_depends_on_neither_its_batch_nor_the_threads():
    positions, _ = cases(11, 13, 150)
    together = solve_batch(positions, all_moves=True, threads=2)
    for row in range(0, 150, 7):
        alone = solve_batch(positions[row : row + 1], all_moves=True)
        assert alone.moves[0] == together.moves[row]
        assert alone.nodes[0] == together.nodes[row]
        assert np.array_equal(alone.move_scores[0], together.move_scores[row])


def test_stable_discs_never_cap_the_true_score():
    positions, scores = cases(1, 10, 3000)
    ceilings = np.array([ceiling_of(p) for p in positions])
    assert (ceilings >= scores).all()
    edge = Position.parse("OOOOOOOO" + "OO------" + "-" * 24 + "---OX---" + "-" * 16 + " X")
    assert ceiling_of(edge) == 64 - 2 * 10


def test_finished_and_must_pass_roots():
    finished = solve("XXX" + "-" * 60 + "O O", all_moves=True)
    assert (finished.score, finished.move, finished.pv, finished.moves) == (-62, None, [], {})
    stuck = solve("XO" + "-" * 62 + " O", all_moves=True, force=True)
    assert (stuck.score, stuck.pv, stuck.moves) == (-64, [PASS, 2], {PASS: -64})
    assert solve("X" * 32 + "O" * 32 + " X").score == 0


def test_node_signature():
    """A refactoring leaves these counts alone; a change to the search or weights updates them."""
    positions = [oracle.random_position(seed, 10 + seed % 10) for seed in range(30)]
    counts = [int(solve_batch(positions, algorithm=each).nodes.sum()) for each in ALGORITHMS]
    assert counts == [13_694_214, 15_102_899, 15_142_733]


def test_a_small_solve_does_not_depend_on_those_before_it_or_on_a_timeout():
    positions = [oracle.random_position(seed, 15 - seed) for seed in range(6)]
    first = [solve(each).nodes for each in positions]
    assert solve(positions[0], weights=Weights.zeros()).nodes != first[0]
    assert [solve(each).nodes for each in positions[::-1]] == first[::-1]
    assert [solve(each, timeout=600).nodes for each in positions] == first
