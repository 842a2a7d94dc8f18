import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from othello_env import InputError, PositionBatch
from solvers import Batch, estimate_batch, load_dataset, load_games, make_dataset
from solvers.datasets import estimator
from solvers.datasets.store import Store
from solvers.datasets.verify import verify_dataset
from tests import oracle
from tests.stored import position_of, rows_in
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"
MIXED = {"positions": 120, "empties": (1, 60), "depth": 1, "exact_at": 5, "shard_size": 40}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    make_dataset(folder, **MIXED, workers=1)
    return folder


@pytest.fixture
def copy(mixed, tmp_path):
    return shutil.copytree(mixed, tmp_path / "copy")


def test_an_exact_column_never_holds_an_estimate(mixed):
    rows = rows_in(mixed)
    assert {row["empties"] for row in rows} == set(range(1, 61))
    assert {row["split"] for row in rows} == {"train", "validation", "test"}
    for row in rows:
        position = position_of(row)
        assert row["exact"] == (position.empties <= 5)
        if row["exact"]:
            assert row["score"] == max(row["move_scores"]) == oracle.minimax(str(position))
            assert row["estimate"] is row["move_estimates"] is None
        else:
            searched = estimate_batch([position], 1, exact_at=0, all_moves=True).move_scores[0]
            np.testing.assert_array_equal(row["move_estimates"], searched)
            assert row["estimate"] == np.nanmax(searched)
            assert row["score"] is row["move_scores"] is None
    frame = pd.read_parquet(mixed / "train")
    assert frame.score.isna().equals(~frame.exact)


def test_the_loader_marks_estimates_and_turns_them_with_the_board(mixed):
    (batch,) = load_dataset(mixed, "all", augment=True, seed=1)
    truth, exact = estimate_batch(batch.positions, 1, exact_at=5, all_moves=True), batch.exact
    assert np.array_equal(exact, truth.exact)
    assert (batch.scores[~exact] == -128).all()
    assert (batch.move_scores[~exact] == -128).all()
    np.testing.assert_array_equal(batch.move_labels, truth.move_scores)
    np.testing.assert_array_equal(batch.estimates, np.where(exact, np.nan, truth.scores))
    np.testing.assert_array_equal(batch.values * 64, truth.scores)
    assert np.array_equal(batch.masks, batch.positions.masks)
    assert np.array_equal(batch.targets > 0, truth.move_scores == truth.scores[:, None])
    # As torch's data loaders copy it, and send it between processes.
    again = pickle.loads(pickle.dumps(type(batch)(*batch)))
    assert isinstance(again, Batch)
    np.testing.assert_array_equal(again.move_estimates, batch.move_estimates)


def test_a_batch_of_exact_rows_still_unpacks_as_released():
    batch = next(load_dataset(SAMPLES / "dataset-positions"))
    assert (len(batch), len(next(load_games(SAMPLES / "dataset-games")))) == (9, 7)
    assert batch.exact.all()
    assert np.isnan(batch.estimates).all()
    assert np.array_equal(np.nanmax(batch.move_labels, axis=1), batch.scores)


def test_a_resumed_run_on_other_workers_gives_the_same_files(mixed, copy):
    (copy / "train" / "part-00001.parquet").unlink()
    summary = make_dataset(copy, **MIXED, workers=3)
    assert summary["resumed"] == 40
    assert summary["estimated"] == sum(not row["exact"] for row in rows_in(mixed))
    assert sum(summary["scores"]["counts"].values()) == 120 - summary["estimated"]
    assert Store.open(copy).shards == Store.open(mixed).shards
    with pytest.raises(InputError, match="depth was 1 and is now 2"):
        make_dataset(copy, **MIXED | {"depth": 2})


def test_other_weights_never_add_to_the_estimates(copy, monkeypatch):
    ours = estimator._fingerprint(8)
    monkeypatch.setattr(estimator, "_fingerprint", lambda _: ours | {"pattern weights": "0"})
    with pytest.raises(InputError, match="pattern weights or the search behind the estimates"):
        make_dataset(copy, **MIXED)
    with pytest.raises(InputError, match="a worker has other pattern weights"):
        Store.open(copy).row_kind().estimator.values(PositionBatch.initial(1), True)
    notes = []
    report = verify_dataset(copy, note=notes.append)
    assert (report["ok"], len(notes)) == (True, 1)
    assert report["solved_again"] == sum(row["exact"] for row in rows_in(copy))


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ({}, None),
        ({"estimate": 0.123}, "wrong estimate"),
        ({"score": 2}, "has a score but is not exact"),
        ({"move_scores": [0] * 65}, "move_scores has a list that does not fit"),
        ({"move_estimates": [0.0]}, "move_estimates has a list that does not fit"),
        ({"move_estimates": [np.inf] * 65}, "beyond any score"),
        (
            {"exact": True, "score": 0, "move_scores": [0] * 65, "move_estimates": None},
            "just from 5",
        ),
    ],
)
def test_verifying_finds_an_estimate_that_is_wrong_or_out_of_place(copy, fault, problem):
    store = Store.open(copy)
    table = store.read(0, "train")
    rows = table.to_pylist()
    next(row for row in rows if not row["exact"]).update(fault)
    store.truncate(0)
    store.complete = True
    store.append(pa.Table.from_pylist(rows, table.schema), np.zeros(len(rows), np.intp))
    assert [problem in each for each in verify_dataset(copy)["problems"]] == [True] * bool(problem)


def test_converting_writes_no_estimate_as_a_score(mixed, othello):
    lines = othello("convert", mixed, "--to", "obf").out.splitlines()
    assert len(lines) == 120
    assert all((":" in line) == (line[:64].count("-") <= 5) for line in lines)


def test_whole_games_have_a_proof_or_an_estimate_at_every_ply(tmp_path):
    make_dataset(tmp_path, games=3, depth=1, solve_at=4)
    assert verify_dataset(tmp_path)["problems"] == []
    (batch,) = load_games(tmp_path, "all")
    played = np.arange(61) <= batch.lengths[:, None]
    assert np.array_equal(np.isnan(batch.ply_scores) != np.isnan(batch.ply_estimates), played)
    assert not np.isnan(batch.ply_estimates[:, :50]).any()
    assert batch.ply_estimates[0, 0] == estimate_batch(PositionBatch.initial(1), 1).scores[0]


def test_a_depth_solves_whole_games_of_4x4_which_has_no_evaluator(tmp_path):
    make_dataset(tmp_path, games=3, depth=1, size=4, tokens="squares")
    (batch,) = load_games(tmp_path, "all")
    assert batch.ply_scores[:, 0].tolist() == [-10] * 3
    assert np.isnan(batch.ply_estimates).all()


def test_verifying_does_not_call_an_estimate_solved(mixed, othello):
    outcome = othello("dataset", mixed, "--verify", "--sample", 5)
    assert outcome.out.endswith("120 rows, 5 of them labelled again\n")


def test_the_command_says_how_many_rows_are_estimates(tmp_path, othello):
    outcome = othello("dataset", tmp_path, "--positions", 8, "--empties", "30-50", "--depth", 2)
    assert "0 exact, 8 estimated" in outcome.out
    assert "Scores" not in outcome.out
    assert json.loads((tmp_path / "manifest.json").read_text())["parameters"]["exact_at"] == 12


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--positions 9 --empties 30-50", "a depth gives estimates"),
        ("--positions 9 --empties 30-61 --depth 2", "from 1 to 60, not 61"),
        ("--positions 9 --empties 30-40 --size 6", "from 1 to 32, not 40 on 6x6"),
        ("--positions 9 --depth 0", "depth must be"),
        ("--positions 9 --exact 4", "--exact belongs to positions with --depth"),
        ("--positions 9 --depth 2 --exact 37", "from 0 to 36"),
        ("--positions 9 --size 5", "size must be 4, 6 or 8"),
        ("--positions 9 --tokens squares", "belong to whole games"),
        ("--games 9 --tokens square", "squares"),
    ],
)
def test_bad_settings_are_named(tmp_path, othello, arguments, cause):
    outcome = othello("dataset", tmp_path / "out", *arguments.split())
    assert (outcome.status, cause in outcome.err) == (2, True)
    assert not (tmp_path / "out").exists()


def test_version_3_datasets_still_open():
    for name in ("dataset-estimates-v3", "dataset-games-v3"):
        assert verify_dataset(SAMPLES / name)["problems"] == []
    (batch,) = load_dataset(SAMPLES / "dataset-estimates-v3", "all")
    assert (batch.size, len(batch.exact)) == (4, 12)
    assert np.array_equal(batch.exact, batch.empties <= 4)
    assert next(load_games(SAMPLES / "dataset-games-v3", "all")).ply_estimates.shape == (2, 13)
