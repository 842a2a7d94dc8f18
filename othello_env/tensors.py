"""Arrays on disk: safetensors with a JSON header, and a checksum over both."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.storage import atomic_path, require_format

Tensors: TypeAlias = Mapping[str, NDArray[Any]]

# A type of number that NumPy lacks gives TypeError or AttributeError.
_DAMAGE = (
    safetensors.SafetensorError,
    OSError,
    ValueError,
    TypeError,
    AttributeError,
    RecursionError,
)


def write_tensors(path: Path, tensors: Tensors, header: Mapping[str, Any]) -> None:
    """Write tensors and a JSON header as one atomic file, with a checksum over both."""
    arrays = {name: np.require(array, requirements="C") for name, array in tensors.items()}
    text = json.dumps(header)
    content = safetensors.numpy.save(arrays, {"header": text, "crc32": _checksum(arrays, text)})
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def read_tensors(
    path: Path, kind: str, version: int, remedy: str
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """Read what `write_tensors` wrote. `remedy` tells the user what to do about damage."""
    try:
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "no such file")
        with safetensors.safe_open(path, "numpy") as file:
            notes = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if notes.get("crc32") != _checksum(tensors, notes.get("header", "")):
            raise ValueError("its checksum is wrong or missing")
        header = json.loads(notes.get("header", ""))
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged or unreadable ({error}). {remedy}") from None
    require_format(path, header, kind, version, remedy)
    return tensors, header


def require_arrays(
    path: Path, tensors: Tensors, remedy: str, **forms: tuple[Any, tuple[int, ...]]
) -> None:
    """Refuse a file whose arrays are not just these, each given as its dtype and shape."""
    if {name: (array.dtype, array.shape) for name, array in tensors.items()} != forms:
        raise InputError(f"{path} holds other arrays than it should. {remedy}")


def _checksum(tensors: Tensors, header: str) -> str:
    checksum = zlib.crc32(header.encode())
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"
