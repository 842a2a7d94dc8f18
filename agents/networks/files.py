"""Models on disk: a folder with `model.json` and `model.safetensors`. Nothing in it is run."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from agents.networks.architecture import Architecture
from othello_env.errors import InputError, excerpt
from othello_env.storage import atomic_path, read_json, require_format, write_json

FORMAT, VERSION = "othello-model", 1
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
SHIPPED = Path(__file__).parent / "shipped"

Tensors: TypeAlias = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Model:
    """A network's weights, and an account of how they were made."""

    architecture: Architecture
    tensors: Tensors
    training: Mapping[str, Any] = field(default_factory=dict)


def save_model(folder: Path, model: Model) -> None:
    """Write a model, each file atomically."""
    write_tensors(folder / WEIGHTS, model.tensors, {"format": FORMAT, "version": VERSION})
    description = {"architecture": asdict(model.architecture), "training": model.training}
    write_json(folder / DESCRIPTION, {"format": FORMAT, "version": VERSION, **description})


def model_path(name: str | Path) -> Path:
    """The folder of the shipped `ppo` or `distilled`, or else the path that was given."""
    return SHIPPED / name if name in ("ppo", "distilled") else Path(name).expanduser()


def load_model(path: Path) -> Model:
    """Read a model, given its folder or either of its files."""
    folder = path.parent if path.name in (DESCRIPTION, WEIGHTS) else path
    if not (folder / DESCRIPTION).is_file():
        cause = f"it holds no {DESCRIPTION}" if folder.is_dir() else "not a model's folder"
        raise InputError(
            f"{path}: {cause if folder.exists() else 'no such file or folder'}; "
            "name the folder that train.py wrote, or a Stable-Baselines3 .zip"
        )
    description = read_json(folder / DESCRIPTION, FORMAT, VERSION)
    try:
        architecture = Architecture(**description["architecture"])
    except (InputError, KeyError, TypeError) as error:
        raise InputError(f"{folder / DESCRIPTION}: no usable architecture: {error}") from None
    remedy = "Copy both files of the model again, or repeat the command that trained it."
    tensors, _ = read_tensors(folder / WEIGHTS, FORMAT, VERSION, remedy)
    require_shapes(folder / WEIGHTS, tensors, architecture, remedy)
    training = description.get("training")
    return Model(architecture, tensors, training if isinstance(training, dict) else {})


def require_shapes(path: Path, tensors: Tensors, architecture: Architecture, remedy: str) -> None:
    """Refuse weights that are not those of `architecture`."""
    shapes = architecture.shapes()
    for name in sorted(shapes.keys() | tensors.keys()):
        found = tensors[name].shape if name in tensors else None
        if found != shapes.get(name):
            raise InputError(
                f"{path}: these are not the weights of a {architecture}: {excerpt(name)} has "
                f"shape {found}, not {shapes.get(name)}. {remedy}"
            )
        if tensors[name].dtype != np.float32 or not np.isfinite(tensors[name]).all():
            raise InputError(f"{path}: {name} must hold finite float32 numbers. {remedy}")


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
        with safetensors.safe_open(path, "numpy") as file:
            notes = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if notes.get("crc32") != _checksum(tensors, notes.get("header", "")):
            raise ValueError("its checksum is wrong or missing")
        header = json.loads(notes.get("header", ""))
    except (safetensors.SafetensorError, OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged or unreadable ({error}). {remedy}") from None
    require_format(path, header, kind, version)
    return tensors, header


def _checksum(tensors: Tensors, header: str) -> str:
    checksum = zlib.crc32(header.encode())
    for name, array in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.tobytes(), checksum)
    return f"{checksum:08x}"
