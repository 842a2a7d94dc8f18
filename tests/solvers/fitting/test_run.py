import json
import shutil

import numpy as np
import pytest

from othello_env import InputError
from othello_env.tensors import read_tensors, write_tensors
from solvers import solve_batch
from solvers.fitting.run import train_patterns
from solvers.fitting.selfplay import Round, play_games
from solvers.midgame.estimates import estimate_batch
from solvers.patterns.weights import Weights, default_weights
from tests import oracle
from tests.fuzz.harness import SAMPLES
from tests.fuzz.stored_targets import PATTERN_ROUNDS

CHUNK = "games-1-0.safetensors"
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


@pytest.fixture
def sample(tmp_path):
    """A folder of version 1, stopped before its first fit: the later files cannot be small."""
    return shutil.copytree(SAMPLES / "patterns-run", tmp_path / "run")


def test_a_folder_of_version_1_resumes(sample):
    record = train_patterns(sample, PATTERN_ROUNDS, workers=1)
    assert [report["games"] for report in record["rounds"]] == [26]
    assert (sample / CHUNK).read_bytes() == (SAMPLES / "patterns-run" / CHUNK).read_bytes()
    assert Weights.load(sample / "weights.safetensors").tables.any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.ones_like, "both sides on one square"),
        (lambda boards: boards[:, :3], "other arrays"),
        (lambda boards: boards.view(np.int64), "other arrays"),
    ],
)
def test_wrong_games_behind_a_true_checksum_are_refused(sample, change, cause):
    arrays, header = read_tensors(sample / CHUNK, "othello-patterns-run", 1, "")
    write_tensors(sample / CHUNK, arrays | {"boards": change(arrays["boards"])}, header)
    with pytest.raises(InputError, match=cause):
        train_patterns(sample, PATTERN_ROUNDS, workers=1)


@pytest.mark.parametrize("change", [{"cpu_seconds": "1"}, {"rounds": 3}, {"rounds": [{}]}])
def test_a_damaged_record_is_refused(sample, change):
    path = sample / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=r"run\.json is damaged: .* Train into a new folder"):
        train_patterns(sample, PATTERN_ROUNDS, workers=1)
