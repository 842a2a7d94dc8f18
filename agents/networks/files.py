"""Models on disk: a folder with `model.json` and `model.safetensors`. Nothing in it is run."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta

from agents.networks.architecture import Architecture
from othello_env._runtime.files import (
    Tensors,
    checked,
    read_json,
    read_tensors,
    write_json,
    write_tensors,
)
from othello_env.errors import InputError, excerpt
from othello_env.game.squares import SIZES, board_name

FORMAT, VERSION = "othello-model", 2
DESCRIPTION, WEIGHTS = "model.json", "model.safetensors"
SHIPPED = Path(__file__).parent / "shipped"
# What a value stands for: the mover's final discs over the board's squares, or a win from -1 to 1.
MARGIN, OUTCOME = VALUE_MEANINGS = "margin", "outcome"
# A trained policy is so sure of its first choice that a search would never try the second, so the
# search divides the logits by this, unless the model has its own number.
PRIOR_TEMPERATURE = 2.0


@dataclass(frozen=True)
class Model:
    """A network's weights, and an account of how they were made."""

    architecture: Architecture
    tensors: Tensors
    training: Mapping[str, Any] = field(default_factory=dict)
    value_meaning: str = MARGIN
    prior_temperature: float = PRIOR_TEMPERATURE


def save_model(folder: Path, model: Model) -> None:
    """Write a model, each file atomically."""
    size, meaning = model.architecture.size, model.value_meaning
    heading = {"format": FORMAT, "version": VERSION, "value": meaning}
    tensors = {name: _as_stored(name, each) for name, each in model.tensors.items()}
    header = {**heading, "size": size}
    if model.prior_temperature != PRIOR_TEMPERATURE:  # so saving again keeps a model's digest
        header["prior_temperature"] = model.prior_temperature
    write_tensors(folder / WEIGHTS, tensors, header)
    description = {"architecture": asdict(model.architecture), "training": model.training}
    write_json(folder / DESCRIPTION, {**heading, **description})


def _as_stored(name: str, tensor: Any) -> Any:
    """A table is nearly all of its model, and plays as well in half precision."""
    most = np.finfo(np.float16).max
    return tensor.clip(-most, most).astype(np.float16) if name.endswith("_table") else tensor


def _as_used(name: str, tensor: Any) -> Any:
    is_halved = name.endswith("_table") and tensor.dtype == np.float16
    return tensor.astype(np.float32) if is_halved else tensor


def _meaning_in_version_1(training: Mapping[str, Any]) -> str:
    """Version 1 does not say. Its values are margins, unless PPO was rewarded with outcomes."""
    settings = training.get("settings")
    return OUTCOME if isinstance(settings, dict) and settings.get("reward") == OUTCOME else MARGIN


def shipped_by_size(name: str) -> dict[int, Path]:
    """The folder of a shipped agent such as `alphazero`, for each size that has one."""
    folders = {size: SHIPPED / f"{name}-{size}" for size in SIZES}
    return {size: folder for size, folder in folders.items() if folder.is_dir()}


def model_path(name: str | Path, size: int = 8) -> Path:
    """The folder of a shipped network, or else the path given."""
    if name in ("ppo", "distilled"):
        return SHIPPED / name
    if name not in ("alphazero", "alphazero-distilled"):
        return Path(name).expanduser()
    if size not in (folders := shipped_by_size(str(name))):
        raise InputError(
            f"{name} is shipped for {' and '.join(map(board_name, folders))}, "
            f"not for {board_name(size)}; train one, and name it as model:FOLDER"
        )
    return folders[size]


def is_archive(path: Path) -> bool:
    """Whether the path is meant as a Stable-Baselines3 `.zip`."""
    return path.suffix.lower() == ".zip" and not path.is_dir()


def weights_file(path: Path) -> Path:
    """The file that decides how a model plays. It leaves the description no freedom."""
    return path if is_archive(path) else _folder_of(path) / WEIGHTS


def require_safe_torch() -> None:
    """Refuse a torch whose `weights_only` loader can be made to run code (CVE-2026-24747)."""
    import torch

    major, minor = torch.__version__.split(".")[:2]
    if (int(major), int(minor)) < (2, 10):
        raise InputError(
            f"torch {torch.__version__} can run code that is hidden in a saved model, so none is "
            'opened with it: pip install "torch>=2.10"'
        )


def _folder_of(path: Path) -> Path:
    """A model's folder, given that or either of its files."""
    folder = path.parent if path.name in (DESCRIPTION, WEIGHTS) else path
    if not (folder / DESCRIPTION).is_file():
        cause = f"it holds no {DESCRIPTION}" if folder.is_dir() else "not a model's folder"
        raise InputError(
            f"{path}: {cause if folder.exists() else 'no such file or folder'}; "
            "name the folder that `othello train` wrote, or a Stable-Baselines3 .zip"
        )
    return folder


def load_model(path: Path) -> Model:
    """Read a model, given its folder or either of its files."""
    folder = _folder_of(path)
    remedy = "Copy both files of the model again, or repeat the command that trained it."
    description = read_json(folder / DESCRIPTION, FORMAT, VERSION, remedy)
    stored = description.get("architecture")
    architecture = checked(folder / DESCRIPTION, stored, Architecture, remedy)
    tensors, header = read_tensors(folder / WEIGHTS, FORMAT, VERSION, remedy)
    tensors = {name: _as_used(name, each) for name, each in tensors.items()}
    require_shapes(folder / WEIGHTS, tensors, architecture, remedy)
    training = description.get("training")
    training = training if isinstance(training, dict) else {}
    meaning = description.get("value", _meaning_in_version_1(training))
    if meaning not in VALUE_MEANINGS:
        raise InputError(
            f"{folder / DESCRIPTION}: value must be margin or outcome, "
            f"not {excerpt(meaning)}. {remedy}"
        )
    stated = header.get("size", 8), header.get("value", meaning)
    if stated != (architecture.size, meaning):
        raise InputError(
            f"{folder}: {DESCRIPTION} has size {architecture.size} and value {meaning!r}, but "
            f"{WEIGHTS} has {excerpt(stated[0])} and {excerpt(stated[1])}. {remedy}"
        )
    temperature = header.get("prior_temperature", PRIOR_TEMPERATURE)
    temperature = checked(folder / WEIGHTS, temperature, Annotated[float, Meta(ge=0.1)], remedy)
    return Model(architecture, tensors, training, meaning, temperature)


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
