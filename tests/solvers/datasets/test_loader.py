import pickle

import numpy as np
import pytest

from othello_env import InputError, Position, tokens_to_actions
from solvers import load_dataset, load_games, make_dataset, open_dataset, solve_batch
from solvers.datasets import loader
from solvers.datasets.store import Store
from tests.stored import position_of, rows_in


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    make_dataset(folder, positions=600, empties=(2, 7), shard_size=70)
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
    numbers = [row["game"] for row in rows_in(folder) if row["split"] == "train"]
    assert np.concatenate([batch.games for batch in batches]).tolist() == numbers
    assert [len(batch.masks) for batch in batches] == [100] * 4 + [len(stored) - 400]
    assert positions_in(load_dataset(folder, batch_size=100, drop_last=True)) == stored[:400]


@pytest.mark.parametrize("augment", [False, True])
def test_labels_belong_to_the_boards_shown(folder, augment):
    (batch,) = load_dataset(str(folder), "all", augment=augment, seed=0)
    solved = solve_batch(batch.positions, all_moves=True)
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
        load_games(folder)


def test_an_unfinished_dataset_loads_only_on_request(tmp_path):
    make_dataset(tmp_path, positions=20, empties=(2, 2), shard_size=10)
    Store.open(tmp_path).truncate(1)
    with pytest.raises(InputError, match="unfinished"):
        load_dataset(tmp_path)
    assert len(next(load_dataset(tmp_path, "all", unfinished=True)).scores) == 10


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    folder = tmp_path_factory.mktemp("games")
    make_dataset(folder, games=30, size=6, solve_at=2, depth=1, shard_size=8)
    return folder


def test_indexing_gives_the_rows_that_streaming_gives(folder, games):
    for path, load in ((folder, load_dataset), (games, load_games)):
        data, (batch,) = open_dataset(path), load(path)
        assert len(data) == len(batch.scores) == len(list(data))
        assert set(batch._fields) - set(data[0]) <= {"boards"}
        for index in (0, -1, np.int64(7), slice(3, 20, 2), slice(0, 0), [4, -2, 4]):
            for name in set(batch._fields) - {"boards"}:
                np.testing.assert_array_equal(data[index][name], getattr(batch, name)[index])
        for index in (len(data), -len(data) - 1):
            with pytest.raises(IndexError):
                data[index]
        np.testing.assert_equal(pickle.loads(pickle.dumps(data))[5], data[5])


def test_tokens_and_actions_are_int64(folder, games):
    positions, whole = open_dataset(folder)[:], open_dataset(games)[:]
    assert positions["actions"].dtype == whole["actions"].dtype == whole["tokens"].dtype == np.int64
    played = np.take_along_axis(positions["move_scores"], positions["actions"][:, None], axis=1)
    assert (played[:, 0] == positions["scores"]).all()
    assert (whole["actions"] == tokens_to_actions(whole["tokens"], size=6)).all()


def test_an_empty_split_has_no_rows(tmp_path):
    make_dataset(tmp_path, games=2, test=0)
    assert (len(open_dataset(tmp_path, "test")), list(open_dataset(tmp_path, "test"))) == (0, [])


def test_an_open_dataset_holds_no_planes(tmp_path):
    make_dataset(tmp_path, games=200, plies=True)
    data = open_dataset(tmp_path, "all")
    assert data._rows.nbytes / len(data) < data[0]["observations"].nbytes / 50


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
@pytest.mark.parametrize(("start", "workers"), [("fork", 2), ("spawn", 1)])
def test_a_data_loaders_workers_give_each_row_once(folder, games, start, workers):
    torch = pytest.importorskip("torch")
    if start not in torch.multiprocessing.get_all_start_methods():
        pytest.skip(f"this system cannot {start}")
    # A spawned worker takes seconds to start, so it serves one dataset.
    for path in [games, folder][:workers]:
        data = open_dataset(path)
        batches = torch.utils.data.DataLoader(
            data, 7, shuffle=True, num_workers=workers, multiprocessing_context=start
        )
        loaded = torch.utils.data.default_collate(list(data))
        batches = list(batches)
        order = torch.cat([batch["games"] for batch in batches]).argsort()
        for name, expected in loaded.items():
            np.testing.assert_array_equal(
                torch.cat([each[name] for each in batches])[order], expected
            )
    assert torch.nn.Embedding(37, 2)(torch.as_tensor(open_dataset(games)[0]["tokens"])).shape == (
        32,
        2,
    )
