import dataclasses
import json
import lzma
import pickle

import numpy as np
import pytest

from othello_env import InputError, Position
from othello_env._runtime.files import write_tensors
from solvers import Weights, estimate_batch
from solvers.evaluator.weights import SHIPPED, default_file, default_weights
from tests import oracle
from tests.fuzz.harness import SAMPLES
from tests.solvers.made_weights import made_network_weights, made_weights


def test_a_file_of_version_2_gives_the_values_that_it_gave(tmp_path):
    sample = SAMPLES / "weights-v2"
    (tmp_path / "file").write_bytes(
        lzma.decompress((sample / "weights.safetensors.xz").read_bytes())
    )
    weights = Weights.load(str(tmp_path / "file"))
    assert np.array_equal(weights.network.rows, made_network_weights().network.rows)
    positions = [oracle.random_position(seed, 2 + 2 * seed) for seed in range(29)]
    values = estimate_batch(positions, 0, weights=weights).scores
    assert values.tolist() == json.loads((sample / "expected.json").read_text())


def test_weights_are_saved_with_or_without_a_network(tmp_path):
    for weights in (made_weights(), made_network_weights()):
        weights.save(tmp_path / "file")
        loaded = Weights.load(tmp_path / "file")
        assert np.array_equal(loaded.tables, weights.tables)
        assert (loaded.network is None) == (weights.network is None)


def test_a_pickle_leaves_out_the_networks_working_memory():
    network = made_network_weights().network
    memory, pickled = network.memory, pickle.dumps(network)
    assert len(pickled) < memory.nbytes / 2
    assert np.array_equal(pickle.loads(pickled).memory, memory)


@pytest.mark.parametrize("length", [0, 7, 100, 5_000, -1])
def test_a_truncated_file_is_refused(tmp_path, length):
    (tmp_path / "cut").write_bytes(SHIPPED.read_bytes()[:length])
    with pytest.raises(InputError, match="cut is damaged"):
        Weights.load(tmp_path / "cut")


def test_one_changed_bit_is_refused(tmp_path):
    content = bytearray(SHIPPED.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "changed").write_bytes(content)
    with pytest.raises(InputError, match="checksum is wrong"):
        Weights.load(tmp_path / "changed")


@pytest.mark.parametrize(
    ("version", "names", "cause"),
    [
        (7, [], "version 7"),
        (1, ["tables"], "has no endgame_spreads"),
        (1, ["tables", "midgame_spreads", "endgame_spreads"], "odd: tables must be contiguous"),
        (2, ["tables", "midgame_spreads", "endgame_spreads", "rows"], "has no heads"),
        (
            2,
            ["tables", "midgame_spreads", "endgame_spreads", "rows", "heads", "spreads"],
            "odd: rows must be",
        ),
    ],
)
def test_other_versions_and_contents_are_refused(tmp_path, version, names, cause):
    arrays = dict.fromkeys(names, np.zeros((65, 65), np.int16))
    write_tensors(tmp_path / "odd", arrays, {"format": "othello-patterns", "version": version})
    with pytest.raises(InputError, match=cause):
        Weights.load(tmp_path / "odd")


def test_only_arrays_are_weights():
    with pytest.raises(InputError, match="tables must be an array"):
        Weights([[0]])
    with pytest.raises(InputError, match="heads must be contiguous int16 of shape"):
        dataclasses.replace(made_network_weights().network, heads=np.zeros((47, 640), np.int16))
    with pytest.raises(InputError, match="network must be"):
        Weights(made_weights().tables, network="large")


def test_the_6x6_weights_are_small_keep_their_size_and_refuse_other_boards(tmp_path):
    assert default_file(6).stat().st_size < 3_000_000
    default_weights(6).save(tmp_path / "six")
    weights = Weights.load(tmp_path / "six")
    assert (weights.size, weights.provenance["version"]) == (6, 2)
    with pytest.raises(InputError, match="for 6x6, but the position is for 8x8"):
        estimate_batch([Position.initial()], 0, weights=weights)
