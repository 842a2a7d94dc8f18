import _thread
import threading
from concurrent import futures

import numpy as np
import pytest

from othello_env import InputError, Position
from solvers import solve, solve_batch
from solvers.endgame.single import SolveInterrupted
from tests import oracle

HOPELESS = Position.initial()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("algorithm", ["auto", "mtdf", "pvs"])
def test_a_timeout_gives_bounds_and_no_score(algorithm, threads):
    solution = solve(HOPELESS, algorithm, timeout=0.05, threads=threads, all_moves=threads == 2)
    assert solution.stopped
    assert not solution.exact
    assert (solution.score, solution.lower, solution.upper) == (None, -64, 64)
    assert not solution.moves


@pytest.mark.parametrize("all_moves", [False, True])
def test_bounds_hold_wherever_the_search_stops(all_moves):
    position = oracle.random_position(3, 19)
    truth = solve(position, all_moves=True)
    attempts = [
        solve(position, "mtdf", all_moves=all_moves, timeout=share * truth.seconds)
        for share in np.geomspace(0.002, 0.7, 12)
    ]
    assert any(each.stopped and not each.exact for each in attempts)
    for stopped in attempts:
        assert stopped.lower <= truth.score <= stopped.upper
        assert stopped.score in (None, truth.score)
        assert (stopped.moves or {}).items() <= truth.moves.items()
        if stopped.move is not None:
            assert truth.moves[stopped.move] >= stopped.lower


def test_ctrl_c_stops_the_search_and_keeps_the_bounds():
    seen = []

    def interrupt(nodes, lower, upper):
        seen.append((lower, upper))
        _thread.interrupt_main()

    with pytest.raises(SolveInterrupted) as stopped:
        solve(HOPELESS, force=True, threads=2, progress=interrupt)
    assert seen == [(-64, 64)]
    assert stopped.value.solution.stopped
    assert not [each for each in threading.enumerate() if each.name.startswith("othello-search")]


def test_a_stopped_batch_yields_no_labels():
    with pytest.raises(TimeoutError, match="1 of 2 boards were unsolved"):
        solve_batch([oracle.random_position(0, 4), HOPELESS], timeout=1)
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(futures.CancelledError):
        solve_batch([HOPELESS], force=True, cancel=cancel)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "60 empties"),
        ({"algorithm": "mtd"}, "Did you mean 'mtdf'"),
        ({"threads": 0}, "threads"),
        ({"memory": 0.5}, "memory"),
        ({"timeout": float("nan")}, "timeout"),
        ({"timeout": "1"}, "timeout"),
        ({"timeout": 1, "weights": "file"}, "weights"),
    ],
)
def test_bad_requests_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        solve(HOPELESS, **options)
    with pytest.raises(InputError, match=cause):
        solve_batch([HOPELESS], **options)


def test_an_empty_batch_is_solved():
    assert solve_batch([], all_moves=True).move_scores.shape == (0, 65)
