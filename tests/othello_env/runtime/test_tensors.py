import json

import pytest

from othello_env import InputError
from othello_env._runtime.files import read_tensors


@pytest.mark.parametrize(("dtype", "size"), [("BF16", 2), ("F8_E4M3", 1)])
def test_numbers_that_numpy_lacks_are_refused(tmp_path, dtype, size):
    header = json.dumps({"a": {"dtype": dtype, "shape": [1], "data_offsets": [0, size]}}).encode()
    (tmp_path / "file").write_bytes(len(header).to_bytes(8, "little") + header + bytes(size))
    with pytest.raises(InputError, match=r"damaged or unreadable .* Try again"):
        read_tensors(tmp_path / "file", "othello-test", 1, "Try again.")


@pytest.mark.parametrize(("name", "cause"), [("", "it is not a file"), ("absent", "no such file")])
def test_what_is_no_file_is_named_so(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        read_tensors(tmp_path / name, "othello-test", 1, "")
