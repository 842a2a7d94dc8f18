import shutil

import numpy as np
import pyarrow as pa
import pytest

from othello_env import InputError
from solvers import load_dataset, load_games, make_dataset
from solvers.datasets.store import Store
from solvers.datasets.verify import verify_dataset
from tests.stored import position_of
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"


@pytest.fixture
def folder(tmp_path):
    make_dataset(tmp_path, positions=100, empties=(3, 5), shard_size=100)
    return tmp_path


def rewrite(folder, change):
    """Store changed training rows with true checksums, as a faulty writer would."""
    store = Store.open(folder)
    table = store.read(0, "train")
    rows = table.to_pylist()
    splits = np.zeros(len(rows), np.intp)
    change(rows, splits)
    store.shards = []
    store.append(pa.Table.from_pylist(rows, table.schema), splits)


def test_a_sound_dataset_passes(folder, othello):
    outcome = othello("dataset", folder, "--verify", "--sample", 30)
    assert outcome.status == 0
    assert outcome.out == "Verified: 3 files, 100 rows, 30 of them labelled again\n"


def test_a_changed_missing_or_stray_file_fails(folder, othello):
    train, test = (folder / split / "part-00000.parquet" for split in ("train", "test"))
    shutil.copy(train, folder / "validation" / "copy.parquet")
    train.write_bytes(train.read_bytes().replace(b"PAR1", b"PAR2"))
    test.unlink()
    outcome = othello("dataset", folder, "--verify")
    assert outcome.status == 1
    for problem in (f"{train} is damaged", f"{test} is missing", "copy.parquet is not in"):
        assert problem in outcome.out


def wrong_score(rows, _):
    rows[7]["score"] += 2


def mirrored_twin(rows, _):
    image = position_of(rows[0]).transform(3)
    rows[1].update(player=image.player, opponent=image.opponent)


def straddling_game(rows, splits):
    rows[1]["game"], splits[1] = rows[0]["game"], 2


def overlapping_discs(rows, _):
    rows[2]["player"] = rows[2]["opponent"]


def null_score(rows, _):
    rows[2]["move_scores"][0] = None


def early_position(rows, _):
    rows[2].update(player=1, opponent=2)


def unmatched_score(rows, _):
    rows[2]["score"] = 65


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (wrong_score, "row 7: wrong score"),
        (mirrored_twin, "1 rows repeat others"),
        (straddling_game, "another split"),
        (overlapping_discs, "both sides on one square"),
        (early_position, "a row has more than the dataset's 5 empties"),
    ],
)
def test_faults_behind_true_checksums_are_found(folder, fault, problem):
    rewrite(folder, fault)
    assert problem in "\n".join(verify_dataset(folder)["problems"])


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (null_score, "move_scores holds a null"),
        (overlapping_discs, "both sides on one square"),
        (unmatched_score, "a score that none of its moves has"),
    ],
)
def test_the_loader_refuses_rows_that_make_no_batch(folder, fault, cause):
    rewrite(folder, fault)
    with pytest.raises(InputError, match=cause):
        list(load_dataset(folder, "all"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda rows, _: rows[0]["value"].pop(), "value has a list that does not fit"),
        (lambda rows, _: rows[0]["tokens"].reverse(), "has an illegal move"),
    ],
)
def test_the_loader_refuses_a_game_that_does_not_hold_together(tmp_path, fault, cause):
    make_dataset(tmp_path, games=5, plies=True)
    rewrite(tmp_path, fault)
    with pytest.raises(InputError, match=cause):
        list(load_games(tmp_path))


def test_a_manifest_that_overstates_solve_at_fails_without_solving(tmp_path):
    shutil.copytree(SAMPLES / "dataset-games", tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"solve_at": 3', '"solve_at": 35'))
    (problem,) = verify_dataset(tmp_path)["problems"]
    assert problem.endswith("its games are not all solved from 35 empties")


def test_version_1_datasets_still_open():
    for name in ("dataset-positions", "dataset-games"):
        assert verify_dataset(SAMPLES / name)["problems"] == []
    assert len(next(load_dataset(SAMPLES / "dataset-positions", "all")).scores) == 12
    assert len(next(load_games(SAMPLES / "dataset-games", "all")).lengths) == 2
