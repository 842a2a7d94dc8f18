import pickle

import numpy as np
import pytest

from othello_env import InputError, Position, PositionBatch
from solvers import Weights, solve, solve_batch
from solvers.endgame import remembering
from solvers.endgame.drivers import ALGORITHMS
from solvers.endgame.remembering import RememberingSolver
from tests import oracle
from tests.solvers.endgame.windows import ceiling_of
from tests.solvers.plain_search import plain_move_scores, plain_score, scattered, score_of_line


def reachable_on_four():
    seen, layer = [], PositionBatch.initial(1, size=4)
    while len(layer):
        seen.append(layer.boards)
        rows, actions = np.nonzero(layer.masks)
        layer = PositionBatch(np.unique(layer[rows].play(actions).boards, axis=0), size=4)
    return PositionBatch(np.unique(np.concatenate(seen), axis=0), size=4)


def late_on_six(count):
    played = [oracle.random_position(seed, 1 + seed % 12, 6) for seed in range(count // 10)]
    return played + [scattered(seed, 1 + seed % 12, 6) for seed in range(count - len(played))]


def test_4x4_agrees_with_minimax_on_every_reachable_position():
    batch = reachable_on_four()
    assert len(batch) > 50_000
    assert solve_batch(batch).scores.tolist() == [plain_score(each) for each in batch]
    # The published 11 discs to 3 for White, with the two empty squares.
    assert solve(Position.initial(4)).score == -10


def test_late_6x6_positions_agree_with_minimax_under_every_driver():
    positions = late_on_six(3000)
    scores = np.array([plain_score(each) for each in positions])
    assert sum(each.must_pass for each in positions) > 100
    assert (abs(scores) == 36).sum() > 100
    for algorithm in ALGORITHMS:
        assert (solve_batch(positions, algorithm=algorithm).scores == scores).all()
    assert (solve_batch(positions, wld=True).scores == np.sign(scores)).all()
    assert ([ceiling_of(each) for each in positions] >= scores).all()


def test_an_edge_of_6x6_is_stable():
    assert ceiling_of(Position.parse("OOOOOO" + "OO----" + "--OX--" + "-" * 18 + " X")) == 36 - 16


@pytest.mark.parametrize("seed", range(6))
def test_moves_and_lines_are_in_the_boards_own_actions(seed):
    position = oracle.random_position(seed, 11 + seed, 6)
    solution = solve(position, all_moves=True, threads=2)
    assert solution.moves == plain_move_scores(position)
    assert score_of_line(position, solution.pv) == solution.score
    found = solve_batch(PositionBatch([position]).boards, True, size=6)
    assert found.move_scores.shape == (1, 37)
    assert {a: s for a, s in enumerate(found.move_scores[0]) if s != -128} == solution.moves
    assert solution.moves[found.moves[0]] == solution.score


def test_a_stopped_solve_gives_the_bounds_of_its_own_board():
    solution = solve(Position.initial(6), timeout=0.01, book=False)
    assert (solution.stopped, solution.lower, solution.upper) == (True, -36, 36)


def test_mixed_sizes_are_refused_by_name():
    with pytest.raises(InputError, match=r"8x8.*6x6"):
        solve(Position.initial(6), weights=Weights.zeros())
    with pytest.raises(InputError, match=r"6x6.*8x8"):
        solve_batch(PositionBatch.initial(1).boards << np.uint64(8), size=6)
    with pytest.raises(InputError, match=r"6x6.*4x4"):
        solve_batch([Position.initial(4), Position.initial(6)])


def test_the_remembering_solver_agrees_and_solves_each_position_once(monkeypatch):
    early = [oracle.random_position(seed, 16, 6) for seed in range(4)]
    batch = PositionBatch(early + late_on_six(200))
    truth = solve_batch(batch, True)
    solver = RememberingSolver()
    assert (solver.best_moves(batch) == (truth.move_scores == truth.scores[:, None])).all()
    assert (solver.move_scores(batch) == truth.move_scores).all()
    assert (solver.scores(batch) == truth.scores).all()

    images = PositionBatch([each.transform(k) for each in early for k in range(8)])
    children = images.play(images.masks.argmax(axis=1))
    expected = solve_batch(images, True).move_scores, solve_batch(children).scores
    monkeypatch.setattr(remembering, "_solved", None)
    assert (solver.move_scores(images) == expected[0]).all()
    assert (solver.scores(children) == expected[1]).all()
    assert not pickle.loads(pickle.dumps(solver))._entries


def test_the_remembering_solver_stays_within_its_bound(monkeypatch):
    monkeypatch.setattr(remembering, "CAPACITY", 5)
    solver = RememberingSolver()
    solver.move_scores(PositionBatch([oracle.random_position(seed, 15, 6) for seed in range(4)]))
    assert len(solver._entries) == 5
