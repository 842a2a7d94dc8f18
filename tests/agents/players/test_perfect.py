import pickle
import threading

import pytest

from agents import make_agent
from agents.agent import ask
from othello_env import InputError, Position
from solvers import estimate, solve
from tests import oracle
from tests.agents.helpers import choices


@pytest.mark.parametrize("size", [4, 6])
def test_it_draws_among_exactly_the_best_moves(size):
    agent, ties = make_agent("perfect"), 0
    for position in (oracle.random_position(seed, 3 + seed % 4, size) for seed in range(24)):
        scores = {
            move: -oracle.minimax(str(position.play(move))) for move in position.legal_moves()
        }
        best = {move for move, score in scores.items() if score == max(scores.values())}
        assert set(choices(agent, position, 60)) == best
        ties += 1 < len(best) < len(scores)
    assert ties


def test_the_draw_is_even_and_follows_the_stream_alone():
    agent, start = make_agent("perfect:exact=12"), Position.initial(4)
    played = choices(agent, start, 2000)
    assert [played.count(move) for move in start.legal_moves()] == pytest.approx([500] * 4, abs=70)
    assert choices(pickle.loads(pickle.dumps(agent)), start, 2000) == played


@pytest.mark.parametrize(
    ("empties", "is_stopped", "is_solved"),
    [(18, False, True), (16, True, True), (30, True, True), (24, True, False)],
)
def test_a_stop_turns_only_a_long_solve_into_a_short_search(empties, is_stopped, is_solved):
    position, stop, scores = oracle.random_position(1, empties, 6), threading.Event(), []
    if is_stopped:
        stop.set()
    move = ask(make_agent("perfect"), position, stop=stop, on_score=scores.append)
    if is_solved:
        assert scores == [solve(position).score] == [-solve(position.play(move)).score]
    else:
        found = estimate(position, 6)
        assert (move, scores) == (found.move, [found.score])


def test_it_refuses_8x8():
    for attempt in (
        lambda: make_agent("perfect", size=8),
        lambda: make_agent("perfect").act(Position.initial()),
    ):
        with pytest.raises(InputError, match="perfect plays on 4x4 and 6x6, but the board is 8x8"):
            attempt()
