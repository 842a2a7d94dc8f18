import json
import shutil

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from othello_env import InputError
from solvers import load_dataset
from solvers.datasets.build import build_dataset
from solvers.datasets.loader import load_games
from solvers.datasets.plan import Plan
from solvers.datasets.store import Store
from solvers.datasets.verify import verify_dataset
from tests.stored import position_of
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"


@pytest.fixture
def folder(tmp_path):
    build_dataset(tmp_path, Plan(positions=100, empties=(3, 5), shard_size=100))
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
    assert outcome.out == "Verified: 3 files, 100 rows, 30 of them solved again\n"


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


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        (wrong_score, "row 7: wrong score"),
        (mirrored_twin, "1 rows repeat others"),
        (straddling_game, "another split"),
        (overlapping_discs, "both sides on one square"),
    ],
)
def test_faults_behind_true_checksums_are_found(folder, fault, problem):
    rewrite(folder, fault)
    assert problem in "\n".join(verify_dataset(folder)["problems"])


def test_version_1_datasets_still_open():
    for name in ("dataset-positions", "dataset-games"):
        assert verify_dataset(SAMPLES / name)["problems"] == []
    assert len(next(load_dataset(SAMPLES / "dataset-positions", "all")).scores) == 12
    assert len(next(load_games(SAMPLES / "dataset-games", "all")).lengths) == 2


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else []
    for key in keys:
        yield node, key
        yield from places(node[key])


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    return shutil.copytree(SAMPLES / "dataset-positions", tmp_path_factory.mktemp("copy") / "set")


@given(
    place=st.integers(0, 1000),
    value=st.sampled_from([..., None, -1, 2**70, 1.5, True, "../x", [], [1], {}, {"train": 3}]),
)
def test_a_damaged_manifest_gives_a_clean_error_or_the_same_rows(copy, place, value):
    manifest = json.loads((SAMPLES / "dataset-positions" / "manifest.json").read_text())
    choices = list(places(manifest))
    node, key = choices[place % len(choices)]
    if value is ...:
        del node[key]
    else:
        node[key] = value
    (copy / "manifest.json").write_text(json.dumps(manifest))
    try:
        loaded = sum(len(batch.scores) for batch in load_dataset(copy, "all"))
    except InputError:
        return
    assert loaded == 12
