import json
import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from othello_env import InputError, PositionBatch
from solvers import estimate_batch, load_dataset, load_games, make_dataset
from solvers.datasets import plan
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


def test_a_batch_of_exact_rows_has_no_estimates():
    batch = next(load_dataset(SAMPLES / "dataset-positions"))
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


def test_other_weights_never_add_to_the_estimates(copy, monkeypatch, caplog):
    theirs = plan._search_fingerprint(8) | {"pattern weights": "0"}
    monkeypatch.setattr(plan, "_search_fingerprint", lambda _: theirs)
    notes = []
    assert make_dataset(copy, **MIXED)["resumed"] == 120
    assert "the pattern weights of the estimates changed" in caplog.text
    report = verify_dataset(copy, note=notes.append)
    assert (report["ok"], len(notes)) == (True, 1)
    assert report["solved_again"] == sum(row["exact"] for row in rows_in(copy))
    (copy / "train" / "part-00001.parquet").unlink()
    with pytest.raises(InputError, match="the pattern weights of the estimates changed"):
        make_dataset(copy, **MIXED)
    assert len(Store.open(copy).shards) == 3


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
    make_dataset(tmp_path, games=3, depth=1, size=4)
    (batch,) = load_games(tmp_path, "all")
    assert batch.ply_scores[:, 0].tolist() == [-10] * 3
    assert np.isnan(batch.ply_estimates).all()


def test_verifying_does_not_call_an_estimate_solved(mixed, othello):
    outcome = othello("dataset", mixed, "--verify", "--sample", 5)
    assert outcome.out.endswith("120 rows, 5 of them labelled again\n")


def test_the_command_says_how_many_rows_are_estimates(tmp_path, othello):
    outcome = othello("dataset", tmp_path, "--positions", 8, "--empties", "30-50", "--depth", 2)
    assert "0 exact, 8 estimated" in outcome.out
    assert "Exact scores" not in outcome.out
    assert json.loads((tmp_path / "manifest.json").read_text())["parameters"]["exact_at"] == 12


def test_version_3_datasets_still_open():
    for name in ("dataset-estimates-v3", "dataset-games-v3"):
        assert verify_dataset(SAMPLES / name)["problems"] == []
    (batch,) = load_dataset(SAMPLES / "dataset-estimates-v3", "all")
    assert (batch.size, len(batch.exact)) == (4, 12)
    assert np.array_equal(batch.exact, batch.empties <= 4)
    assert next(load_games(SAMPLES / "dataset-games-v3", "all")).ply_estimates.shape == (2, 13)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        (
            "dataset-positions",
            {"positions": 12, "empties": (4, 6), "validation": 0.25, "test": 0.25},
        ),
        ("dataset-games", {"games": 2, "solve_at": 3}),
        (
            "dataset-games-v3",
            {"games": 2, "solve_at": 3, "size": 4, "depth": 1, "validation": 0, "test": 0},
        ),
        (
            "dataset-estimates-v3",
            {
                "positions": 12,
                "empties": (2, 8),
                "size": 4,
                "depth": 2,
                "exact_at": 4,
                "validation": 0.25,
                "test": 0.25,
            },
        ),
    ],
)
def test_stored_datasets_resume_to_the_same_rows(tmp_path, name, settings):
    shutil.copytree(SAMPLES / name, tmp_path, dirs_exist_ok=True)
    (tmp_path / "test" / "part-00000.parquet").unlink()
    assert make_dataset(tmp_path, **settings)["resumed"] == 0
    assert repr(rows_in(tmp_path)) == repr(rows_in(SAMPLES / name))
    assert json.loads((tmp_path / "manifest.json").read_text())["version"] == 3
