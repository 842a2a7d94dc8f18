"""The evaluator's weights and their file. Version 1 is version 2 without a network."""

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
from solvers.patterns.network import Network
from solvers.patterns.shapes import DISC, PHASE_ENTRIES, PHASES, SPREADS, require_array

FORMAT, VERSION = "othello-patterns", 2
SHIPPED = Path(__file__).with_name("weights.safetensors")
_SHAPES = {
    "tables": (PHASES, PHASE_ENTRIES),
    "midgame_spreads": SPREADS,
    "endgame_spreads": SPREADS,
}
_NETWORK = ("rows", "heads", "spreads")


def _unfitted_spreads() -> NDArray[np.int16]:
    return np.full(SPREADS, 6 * DISC, np.int16)


@dataclass(frozen=True, eq=False)
class Weights:
    """Pattern weights and ProbCut's standard deviations, in `DISC`ths of a disc."""

    tables: NDArray[np.int16]  # (phase, entry)
    # (empties, depth): of a search to that depth about its shallow predictor.
    midgame_spreads: NDArray[np.int16] = field(default_factory=_unfitted_spreads)
    # (empties, depth): of the exact score about a search to that depth.
    endgame_spreads: NDArray[np.int16] = field(default_factory=_unfitted_spreads)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    network: Network | None = None  # for play and estimates; the exact solver keeps to the tables

    def __post_init__(self) -> None:
        for name, shape in _SHAPES.items():
            require_array(name, getattr(self, name), np.int16, shape)
        if not isinstance(self.network, Network | None):
            raise InputError(f"network must be that of other weights, not {excerpt(self.network)}")

    @classmethod
    def zeros(cls) -> "Weights":
        """Weights that know nothing."""
        return cls(np.zeros(_SHAPES["tables"], np.int16))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Weights":
        """Read and check a weights file."""
        path = Path(path)
        arrays, header = read_tensors(path, FORMAT, VERSION, "Copy or train the weights again.")
        networked = header["version"] > 1
        try:
            if missing := sorted({*_SHAPES, *(_NETWORK if networked else ())} - arrays.keys()):
                raise InputError(f"it has no {missing[0]}")
            network = Network(*(arrays[name] for name in _NETWORK)) if networked else None
            # NumPy's own arrays get huge pages, where the system has them.
            tables = {name: arrays[name].copy() for name in _SHAPES}
            return cls(**tables, provenance=header, network=network)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file atomically, in the oldest version that can hold it."""
        arrays = {name: getattr(self, name) for name in _SHAPES}
        if self.network is not None:
            arrays |= {name: getattr(self.network, name) for name in _NETWORK}
        version = 1 if self.network is None else VERSION
        write_tensors(Path(path), arrays, {**self.provenance, "format": FORMAT, "version": version})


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
