"""The evaluator's weights and their file."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import InputError, excerpt
from othello_env.tensors import read_tensors, write_tensors
from solvers.patterns.shapes import DISC, PHASE_ENTRIES, PHASES

FORMAT, VERSION = "othello-patterns", 1
SHIPPED = Path(__file__).with_name("weights.safetensors")
_SPREADS = (65, 65)
_SHAPES = {
    "tables": (PHASES, PHASE_ENTRIES),
    "midgame_spreads": _SPREADS,
    "endgame_spreads": _SPREADS,
}


def _unfitted_spreads() -> NDArray[np.int16]:
    return np.full(_SPREADS, 6 * DISC, np.int16)


@dataclass(frozen=True, eq=False)
class Weights:
    """Pattern weights and ProbCut's standard deviations, in `DISC`ths of a disc."""

    tables: NDArray[np.int16]  # (phase, entry)
    # (empties, depth): of a search to that depth about its shallow predictor.
    midgame_spreads: NDArray[np.int16] = field(default_factory=_unfitted_spreads)
    # (empties, depth): of the exact score about a search to that depth.
    endgame_spreads: NDArray[np.int16] = field(default_factory=_unfitted_spreads)
    provenance: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, shape in _SHAPES.items():
            array = getattr(self, name)
            if not isinstance(array, np.ndarray):
                raise InputError(f"{name} must be an array, not {excerpt(array)}")
            if array.dtype != np.int16 or array.shape != shape or not array.flags.c_contiguous:
                raise InputError(
                    f"{name} must be contiguous int16 of shape {shape}, "
                    f"not {array.dtype} of shape {array.shape}"
                )

    @classmethod
    def zeros(cls) -> "Weights":
        """Weights that know nothing."""
        return cls(np.zeros(_SHAPES["tables"], np.int16))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Weights":
        """Read and check a weights file."""
        path = Path(path)
        arrays, header = read_tensors(path, FORMAT, VERSION, "Copy or train the weights again.")
        try:
            if missing := sorted(_SHAPES.keys() - arrays.keys()):
                raise InputError(f"it has no {missing[0]}")
            return cls(**{name: arrays[name] for name in _SHAPES}, provenance=header)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file atomically."""
        header = {**self.provenance, "format": FORMAT, "version": VERSION}
        write_tensors(Path(path), {name: getattr(self, name) for name in _SHAPES}, header)


@functools.cache
def default_file() -> Path:
    """The file that `OTHELLO_WEIGHTS` names, or else the shipped weights."""
    return Path(os.environ.get("OTHELLO_WEIGHTS") or SHIPPED).absolute()


@functools.cache
def default_weights() -> Weights:
    """The weights of a search that is given none."""
    return Weights.load(default_file())


def require_weights(weights: object) -> Weights:
    """The given weights, or for None the default ones."""
    if weights is None:
        return default_weights()
    if not isinstance(weights, Weights):
        raise InputError(f"weights must come from Weights.load(path), not {excerpt(weights)}")
    return weights
