import zlib

import numpy as np
import pytest

from othello_env import InputError
from othello_env.tensors import write_tensors
from solvers import Weights
from solvers.patterns.weights import SHIPPED


def test_the_shipped_file_is_the_stored_sample_of_version_1():
    """A file of weights cannot be small. Before replacing this one, move it to tests/samples."""
    weights = Weights.load(str(SHIPPED))
    assert weights.provenance["version"] == 1
    arrays = (weights.tables, weights.midgame_spreads, weights.endgame_spreads)
    assert [zlib.crc32(array.tobytes()) for array in arrays] == [2978646744, 1584226447, 165153381]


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
