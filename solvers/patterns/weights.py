"""The evaluator's weights and their file: safetensors, with a JSON header."""

import functools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from othello_env.errors import InputError, excerpt
from othello_env.storage import atomic_path, require_format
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
    def load(cls, path: Path) -> "Weights":
        """Read and check a weights file."""
        try:
            with safetensors.safe_open(path, "np") as file:
                header = json.loads((file.metadata() or {}).get("header", "null"))
                require_format(path, header, FORMAT, VERSION)
                return cls(**{name: file.get_tensor(name) for name in _SHAPES}, provenance=header)
        except (
            safetensors.SafetensorError,
            OSError,
            ValueError,
            TypeError,
            RecursionError,
        ) as error:
            cause = str(error).removeprefix(f"{path}: ")
            raise InputError(f"{path}: cannot be read as pattern weights: {cause}") from None

    def save(self, path: Path) -> None:
        """Write the file atomically."""
        header = json.dumps({**self.provenance, "format": FORMAT, "version": VERSION})
        arrays = {name: getattr(self, name) for name in _SHAPES}
        with atomic_path(path) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, {"header": header}))


@functools.cache
def default_weights() -> Weights:
    """The file that `OTHELLO_WEIGHTS` names, or else the shipped weights."""
    return Weights.load(Path(os.environ.get("OTHELLO_WEIGHTS") or SHIPPED))


def require_weights(weights: object) -> Weights:
    """The given weights, or for None the default ones."""
    if weights is None:
        return default_weights()
    if not isinstance(weights, Weights):
        raise InputError(f"weights must come from Weights.load(path), not {excerpt(weights)}")
    return weights
