import json
import shutil

import numpy as np
import pytest

from othello_env import InputError
from othello_env._runtime.files import read_tensors, write_tensors
from solvers import Weights, estimate_batch, solve_batch
from solvers.evaluator.fitting import run
from solvers.evaluator.fitting.selfplay import NetworkRound, ScaleRound, TableRound, self_play
from solvers.evaluator.weights import default_weights
from tests import oracle
from tests.fuzz.harness import SAMPLES
from tests.fuzz.stored_targets import NETWORK_ROUNDS, PATTERN_ROUNDS
from tests.stored import disk_with_room_for

FORMAT = "othello-patterns-run"
CHUNK = "games-1-0.safetensors"
SMALL = TableRound(games=300, depth=1, exact=6, td_lambda=1.0, iterations=3)


@pytest.fixture
def train(monkeypatch):
    def train(folder, rounds, workers=1, note=print, **settings):
        monkeypatch.setitem(run.ROUNDS, settings.get("size", 8), rounds)
        return run.train_patterns(
            folder, run.PatternSettings(**settings), workers=workers, note=note
        )

    return train


@pytest.fixture
def quick_fit(monkeypatch):
    """In place of the regression and the calibration, something that depends on all their input."""

    def fit_phase(boards, labels, prior, start, *_):
        return start + labels.mean() / 1000

    monkeypatch.setattr(run, "fit_phase", fit_phase)
    monkeypatch.setattr(run, "calibrated", lambda weights, *_: weights)


def weights_in(folder):
    return Weights.load(folder / "weights.safetensors")


def test_with_a_lambda_of_one_a_label_is_the_exact_score_of_the_line():
    games = self_play(40, SMALL, default_weights(), np.random.default_rng(0))
    boards, labels = games.labelled(1.0)
    live = ~np.isnan(labels[54])
    assert np.array_equal(labels[54, live], solve_batch(boards[54, live]).scores)
    # One ply earlier the label is the next one, negated unless there was a pass or a blunder.
    assert np.mean(labels[53, live] == -labels[54, live]) > 0.7


def test_tables_and_network_learn_and_a_pause_changes_nothing(tmp_path, train):
    rounds = [SMALL, NetworkRound(2500, 1, 8, 0.9, 2), NetworkRound(2500, 1, 8, 0.9, 3, 0.5)]
    rounds.append(ScaleRound(games=100, depth=2, exact=10, deepest=4))
    assert len(train(tmp_path / "cut", rounds, minutes=0)["rounds"]) == 1
    shutil.copytree(tmp_path / "cut", tmp_path / "whole")
    record = train(tmp_path / "whole", rounds, workers=2)
    assert len(record["rounds"][1]["held_out_rmse"]) == 14
    for done in range(2, 5):
        assert train(tmp_path / "cut", rounds, minutes=0)["rounds"] == record["rounds"][:done]
    whole, cut = weights_in(tmp_path / "whole"), weights_in(tmp_path / "cut")
    assert np.array_equal(whole.network.memory, cut.network.memory)
    assert np.array_equal(whole.network.spreads, cut.network.spreads)
    assert not np.array_equal(whole.network.spreads, whole.midgame_spreads)

    positions = [oracle.random_position(seed, 10) for seed in range(150)]
    exact = solve_batch(positions).scores
    with_network, without = (
        np.std(estimate_batch(positions, 0, weights=weights).scores - exact)
        for weights in (whole, Weights(whole.tables))
    )
    assert with_network < 0.9 * without < 0.8 * np.std(exact)
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        train(tmp_path / "cut", rounds, seed=1)


def test_6x6_learns_by_the_same_rounds_and_keeps_its_size(tmp_path, train):
    train(tmp_path, [SMALL] * 2, size=6)
    weights = weights_in(tmp_path)
    assert (weights.size, len(weights.tables)) == (6, 6)
    positions = [oracle.random_position(seed, 6, 6) for seed in range(200)]
    values = estimate_batch(positions, 0, weights=weights).scores
    assert np.corrcoef(values, solve_batch(positions).scores)[0, 1] > 0.7
    mirrored = [each.transform(1 + row % 7) for row, each in enumerate(positions)]
    assert (estimate_batch(mirrored, 0, weights=weights).scores == values).all()
    with pytest.raises(InputError, match="size was 6"):
        train(tmp_path, [SMALL] * 2)


def test_any_damaged_file_is_made_again(tmp_path, train, quick_fit):
    rounds, notes = [TableRound(30, 1, 4, 1.0, 1)] * 2, []
    train(tmp_path / "whole", rounds, size=6)
    train(tmp_path / "cut", rounds, size=6, minutes=0)
    for path in (tmp_path / "cut").glob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:-9])
    train(tmp_path / "cut", rounds, size=6, note=notes.append)
    assert all(any(name in note for note in notes) for name in (CHUNK, "games-2-0", "round-1"))
    for name in ("fit-2.safetensors", "games-2-0.safetensors"):
        whole, cut = (read_tensors(tmp_path / n / name, FORMAT, 2, "")[0] for n in ("whole", "cut"))
        np.testing.assert_equal(cut, whole)
    (tmp_path / "cut" / "weights.safetensors").unlink()
    train(tmp_path / "cut", rounds, size=6)
    assert (weights_in(tmp_path / "cut").tables == weights_in(tmp_path / "whole").tables).all()


def test_the_command_goes_on_after_a_full_disk(othello, tmp_path, monkeypatch, quick_fit):
    monkeypatch.setitem(run.ROUNDS, 6, [TableRound(60, 1, 4, 1.0, 1)])
    command = ["train", "patterns", "--size", 6, "--scale", 0.5, "--out"]
    assert "1 of 1 rounds" in othello(*command, tmp_path / "whole").out
    for room in range(5):
        with disk_with_room_for(room):
            outcome = othello(*command, tmp_path / "cut")
        assert (outcome.status, "No space left on device" in outcome.err) == (1, True)
    (summary,) = othello(*command, tmp_path / "cut", "--json").json_lines
    assert (summary["finished"], summary["rounds"][0]["games"]) == (True, 30)
    assert (weights_in(tmp_path / "cut").tables == weights_in(tmp_path / "whole").tables).all()
    assert "size must be 6 or 8" in othello("train", "patterns", "--size", 4).err


@pytest.fixture
def sample(tmp_path):
    """A folder of version 1, stopped before its first fit: the later files cannot be small."""
    return shutil.copytree(SAMPLES / "patterns-run", tmp_path / "run")


@pytest.fixture
def network_sample(tmp_path):
    """A folder of version 2, stopped before its first fit."""
    return shutil.copytree(SAMPLES / "patterns-run-v2", tmp_path / "run")


def test_a_folder_of_version_1_resumes_and_ends_with_its_tables(sample, train, quick_fit):
    record = train(sample, NETWORK_ROUNDS)
    assert [report["games"] for report in record["rounds"]] == [26]
    assert (sample / CHUNK).read_bytes() == (SAMPLES / "patterns-run" / CHUNK).read_bytes()
    assert weights_in(sample).tables.any()


def test_the_first_releases_rounds_are_still_the_commands(tmp_path):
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
    Weights.zeros().save(tmp_path / "weights.safetensors")
    resumed = run.train_patterns(tmp_path, run.PatternSettings(), workers=1)
    assert (resumed["rounds"], resumed["planned"]) == (record["rounds"], 6)


def test_a_folder_of_version_2_resumes(network_sample, train, quick_fit):
    notes = []
    train(network_sample, NETWORK_ROUNDS, note=notes.append)
    assert (weights_in(network_sample).network.rows.any(), notes) == (True, [])


@pytest.mark.parametrize(
    ("name", "array", "change"),
    [
        ("patterns-run", "boards", np.ones_like),
        ("patterns-run", "boards", lambda boards: boards[:, :3]),
        ("patterns-run-v2", "squares", lambda squares: np.where(squares == 20, -1, squares)),
        ("patterns-run-v2", "squares", lambda squares: np.where(squares == 20, 64, squares)),
    ],
)
def test_wrong_games_behind_a_true_checksum_are_played_again(
    tmp_path, train, monkeypatch, name, array, change
):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "parameter_map", stop)
    shutil.copytree(SAMPLES / name, tmp_path, dirs_exist_ok=True)
    arrays, header = read_tensors(tmp_path / CHUNK, FORMAT, 2, "")
    write_tensors(tmp_path / CHUNK, arrays | {array: change(arrays[array])}, header)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path, NETWORK_ROUNDS)
    stored, _ = read_tensors(SAMPLES / "patterns-run-v2" / CHUNK, FORMAT, 2, "")
    np.testing.assert_equal(read_tensors(tmp_path / CHUNK, FORMAT, 2, "")[0], stored)


@pytest.mark.parametrize("change", [{"cpu_seconds": "1"}, {"rounds": 3}, {"rounds": [{}]}])
def test_a_damaged_record_is_refused(sample, train, change):
    path = sample / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=r"run\.json is damaged: .* Train into a new folder"):
        train(sample, PATTERN_ROUNDS)


def test_a_clusters_workers_play_the_local_games(network_sample, monkeypatch, quick_fit):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setitem(run.ROUNDS, 8, NETWORK_ROUNDS)
    stored, _ = read_tensors(network_sample / CHUNK, FORMAT, 2, "")
    (network_sample / CHUNK).unlink()
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **loopback) as cluster:
        settings = run.PatternSettings(minutes=0)
        run.train_patterns(network_sample, settings, cluster=cluster.scheduler_address)
    np.testing.assert_equal(read_tensors(network_sample / CHUNK, FORMAT, 2, "")[0], stored)
