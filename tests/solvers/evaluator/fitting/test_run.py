import json
import shutil

import numpy as np
import pytest

from othello_env import InputError
from othello_env._runtime.files import read_tensors, write_tensors
from solvers import estimate_batch, solve_batch
from solvers.evaluator.fitting.games import labelled
from solvers.evaluator.fitting.run import train_patterns
from solvers.evaluator.fitting.selfplay import NetworkRound, Round, TrialRound, play_games
from solvers.evaluator.weights import Weights, default_weights
from tests import oracle
from tests.fuzz.harness import SAMPLES
from tests.fuzz.stored_targets import NETWORK_ROUNDS, PATTERN_ROUNDS

FORMAT = "othello-patterns-run"
CHUNK = "games-1-0.safetensors"
ROUNDS = [Round(games=300, depth=1, exact=8, carry=1.0, iterations=3)] * 2


def test_labels_that_carry_everything_are_the_exact_score_of_the_line():
    games = play_games(40, Round(40, 1, 6, 1.0, 1), default_weights(), np.random.default_rng(0))
    boards, labels = labelled(games, 1.0)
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


def test_the_network_learns_and_a_pause_changes_nothing(tmp_path):
    rounds = [ROUNDS[0], NetworkRound(3000, 1, 8, 0.9, 2), NetworkRound(3000, 1, 8, 0.9, 3, 0.5)]
    rounds.append(TrialRound(games=100, depth=2, exact=10, deepest=4))
    train_patterns(tmp_path / "whole", rounds, workers=2)
    for done in range(1, 5):
        assert len(train_patterns(tmp_path / "cut", rounds, minutes=0, workers=1)["rounds"]) == done
    whole, cut = (
        Weights.load(tmp_path / each / "weights.safetensors") for each in ("whole", "cut")
    )
    assert np.array_equal(whole.network.memory, cut.network.memory)
    assert np.array_equal(whole.network.spreads, cut.network.spreads)
    assert not np.array_equal(whole.network.spreads, whole.midgame_spreads)

    positions = [oracle.random_position(seed, 10) for seed in range(300)]
    exact = solve_batch(positions).scores
    with_network, without = (
        np.std(estimate_batch(positions, 0, weights=weights).scores - exact)
        for weights in (whole, Weights(whole.tables))
    )
    assert with_network < 0.9 * without


def test_a_clusters_workers_play_the_local_games(tmp_path):
    distributed = pytest.importorskip("distributed")
    rounds = [Round(games=60, depth=1, exact=4, carry=1.0, iterations=1)]
    train_patterns(tmp_path / "local", rounds, workers=1)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        train_patterns(tmp_path / "remote", rounds, cluster=cluster.scheduler_address)
    local, remote = (
        read_tensors(tmp_path / each / CHUNK, FORMAT, 2, "")[0] for each in ("local", "remote")
    )
    assert all(np.array_equal(local[name], remote[name]) for name in ("squares", "values"))


@pytest.fixture
def sample(tmp_path):
    """A folder of version 1, stopped before its first fit: the later files cannot be small."""
    return shutil.copytree(SAMPLES / "patterns-run", tmp_path / "run")


def test_a_folder_of_version_1_resumes(sample):
    record = train_patterns(sample, PATTERN_ROUNDS, workers=1)
    assert [report["games"] for report in record["rounds"]] == [26]
    assert (sample / CHUNK).read_bytes() == (SAMPLES / "patterns-run" / CHUNK).read_bytes()
    assert Weights.load(sample / "weights.safetensors").tables.any()


def test_a_folder_of_the_first_releases_command_ends_with_its_six_rounds(tmp_path):
    released = [
        (5_000, 1, 8, 1.0, 15),
        (10_000, 2, 10, 0.95, 15),
        (30_000, 2, 10, 0.9, 20),
        (60_000, 3, 12, 0.85, 25),
        (130_000, 4, 13, 0.8, 30),
        (300_000, 4, 13, 0.8, 40),
    ]
    record = json.loads((SAMPLES / "patterns-run" / "run.json").read_text())
    names = list(record["parameters"]["rounds"][0])
    record["parameters"]["rounds"] = [dict(zip(names, each, strict=True)) for each in released]
    record["rounds"] = [{"round": n + 1, "games": 1, "held_out_rmse": {}} for n in range(6)]
    (tmp_path / "run.json").write_text(json.dumps(record))
    resumed = train_patterns(tmp_path, workers=1)
    assert resumed["parameters"] == {**record["parameters"], "size": 8}
    assert resumed["rounds"] == record["rounds"]


@pytest.fixture
def network_sample(tmp_path):
    """A folder of version 2, stopped before its first fit."""
    return shutil.copytree(SAMPLES / "patterns-run-v2", tmp_path / "run")


def test_a_folder_of_version_2_resumes(network_sample):
    train_patterns(network_sample, NETWORK_ROUNDS, workers=1)
    assert (network_sample / CHUNK).read_bytes() == (
        SAMPLES / "patterns-run-v2" / CHUNK
    ).read_bytes()
    assert Weights.load(network_sample / "weights.safetensors").network.rows.any()


@pytest.mark.parametrize("square", [-1, 27, 64, 100])
def test_an_illegal_move_behind_a_true_checksum_is_refused(network_sample, square):
    arrays, header = read_tensors(network_sample / CHUNK, FORMAT, 2, "")
    arrays["squares"][20, 3] = square
    write_tensors(network_sample / CHUNK, arrays, header)
    with pytest.raises(InputError, match="safetensors: it has a game with an illegal move"):
        train_patterns(network_sample, NETWORK_ROUNDS, workers=1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (np.ones_like, "both sides on one square"),
        (lambda boards: boards[:, :3], "other arrays"),
        (lambda boards: boards.view(np.int64), "other arrays"),
    ],
)
def test_wrong_games_behind_a_true_checksum_are_refused(sample, change, cause):
    arrays, header = read_tensors(sample / CHUNK, FORMAT, 1, "")
    write_tensors(sample / CHUNK, arrays | {"boards": change(arrays["boards"])}, header)
    with pytest.raises(InputError, match=cause):
        train_patterns(sample, PATTERN_ROUNDS, workers=1)


@pytest.mark.parametrize("change", [{"cpu_seconds": "1"}, {"rounds": 3}, {"rounds": [{}]}])
def test_a_damaged_record_is_refused(sample, change):
    path = sample / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=r"run\.json is damaged: .* Train into a new folder"):
        train_patterns(sample, PATTERN_ROUNDS, workers=1)


def test_6x6_learns_by_the_same_rounds_and_keeps_its_size(tmp_path):
    rounds = [Round(games=600, depth=1, exact=8, carry=1.0, iterations=5)]
    train_patterns(tmp_path, rounds, size=6, workers=1)
    weights = Weights.load(tmp_path / "weights.safetensors")
    assert (weights.size, len(weights.tables)) == (6, 6)
    positions = [oracle.random_position(seed, 8, 6) for seed in range(200)]
    values = estimate_batch(positions, 0, weights=weights).scores
    assert np.corrcoef(values, solve_batch(positions).scores)[0, 1] > 0.7
    mirrored = [each.transform(1 + row % 7) for row, each in enumerate(positions)]
    assert (estimate_batch(mirrored, 0, weights=weights).scores == values).all()
    with pytest.raises(InputError, match="size was 6"):
        train_patterns(tmp_path, rounds, workers=1)
