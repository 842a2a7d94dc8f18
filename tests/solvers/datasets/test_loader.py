import numpy as np
import pytest

from othello_env import InputError, Position
from solvers import load_dataset, solve_batch
from solvers.datasets import loader
from solvers.datasets.build import build_dataset
from solvers.datasets.plan import Plan
from solvers.datasets.store import Store
from tests.stored import position_of, rows_in


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    build_dataset(folder, Plan(positions=600, empties=(2, 7), shard_size=70))
    return folder


def positions_in(batches):
    return [
        Position.from_observation(observation, black)
        for batch in batches
        for observation, black in zip(batch.observations, batch.black_to_move, strict=True)
    ]


def test_batches_hold_the_rows_of_a_split_in_order(folder):
    stored = [position_of(row) for row in rows_in(folder) if row["split"] == "train"]
    batches = list(load_dataset(folder, batch_size=100))
    assert positions_in(batches) == stored
    assert [len(batch.masks) for batch in batches] == [100] * 4 + [len(stored) - 400]
    assert positions_in(load_dataset(folder, batch_size=100, drop_last=True)) == stored[:400]


@pytest.mark.parametrize("augment", [False, True])
def test_labels_belong_to_the_boards_shown(folder, augment):
    (batch,) = load_dataset(str(folder), "all", augment=augment, seed=0)
    solved = solve_batch(batch.boards, all_moves=True)
    assert (batch.move_scores == solved.move_scores).all()
    assert (batch.values * 64 == solved.scores).all()
    assert ((batch.targets > 0) == (solved.move_scores == solved.scores[:, None])).all()
    assert np.allclose(batch.targets.sum(axis=1), 1)
    for row, position in enumerate(positions_in([batch])):
        assert (batch.observations[row] == position.observation()).all()
        assert np.flatnonzero(batch.masks[row]).tolist() == position.legal_moves()
    assert all(array.flags.writeable for array in batch)


def test_augmentation_uses_all_eight_symmetries(folder):
    plain, turned = (
        positions_in(load_dataset(folder, augment=augment, seed=0)) for augment in (False, True)
    )
    used = {
        [before.transform(k) for k in range(8)].index(after)
        for before, after in zip(plain, turned, strict=True)
    }
    assert used == set(range(8))


def test_shuffling_is_seeded_complete_and_reads_few_files_at_a_time(folder, monkeypatch):
    monkeypatch.setattr(loader, "SHUFFLE_BYTES", 8000)

    def shuffled(seed):
        return load_dataset(folder, batch_size=32, shuffle=True, seed=seed)

    first = positions_in(shuffled(1))
    assert first == positions_in(shuffled(1)) != positions_in(shuffled(2))
    assert sorted(map(str, first)) == sorted(map(str, positions_in(load_dataset(folder))))
    reads, read = [], Store.read
    monkeypatch.setattr(Store, "read", lambda *file: reads.append(file) or read(*file))
    next(shuffled(1))
    assert len(reads) <= 3


def test_bad_arguments_are_refused_by_the_call_itself(folder, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'validation'"):
        load_dataset(folder, "valid")
    with pytest.raises(InputError, match="batch_size"):
        load_dataset(folder, batch_size=0)
    with pytest.raises(InputError, match="not a dataset"):
        load_dataset(tmp_path)
    with pytest.raises(InputError, match="load_dataset reads it"):
        loader.load_games(folder)


def test_an_unfinished_dataset_loads_only_on_request(tmp_path):
    build_dataset(tmp_path, Plan(positions=20, empties=(2, 2), shard_size=10))
    Store.open(tmp_path).truncate(1)
    with pytest.raises(InputError, match="unfinished"):
        load_dataset(tmp_path)
    assert len(next(load_dataset(tmp_path, "all", unfinished=True)).scores) == 10
