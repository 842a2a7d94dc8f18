import numpy as np
import pytest

from agents.training.patterns.run import train_patterns
from agents.training.patterns.selfplay import Round, play_games
from othello_env import InputError
from solvers import solve_batch
from solvers.midgame.estimates import estimate_batch
from solvers.patterns.weights import Weights, default_weights
from tests import oracle

ROUNDS = [Round(games=300, depth=1, exact=8, carry=1.0, iterations=3)] * 2


def test_labels_that_carry_everything_are_the_exact_score_of_the_line():
    boards, labels = play_games(
        40, Round(40, 1, 6, 1.0, 1), default_weights(), np.random.default_rng(0)
    )
    live = ~np.isnan(labels[54])
    assert np.array_equal(labels[54, live], solve_batch(boards[54, live]).scores)
    # One ply earlier the label is the next one, negated unless there was a pass or a blunder.
    assert np.mean(labels[53, live] == -labels[54, live]) > 0.7


def test_a_paused_run_resumes_and_learns(tmp_path):
    paused = train_patterns(tmp_path, ROUNDS, minutes=0, workers=1)
    assert len(paused["rounds"]) == 1
    games = tmp_path / "games-2-0.safetensors"
    played_at = games.stat().st_mtime_ns
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        train_patterns(tmp_path, ROUNDS, seed=1)

    record = train_patterns(tmp_path, ROUNDS, workers=2)
    assert games.stat().st_mtime_ns == played_at
    assert record["rounds"][0] == paused["rounds"][0]
    assert len(record["rounds"][1]["held_out_rmse"]) == 14
    positions = [oracle.random_position(seed, 6) for seed in range(200)]
    learned = estimate_batch(positions, 0, weights=Weights.load(tmp_path / "weights.safetensors"))
    assert np.corrcoef(learned.scores, solve_batch(positions).scores)[0, 1] > 0.7
