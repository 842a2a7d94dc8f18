"""The evaluator's weights and their file. A file of version 1 is for 8x8, and has no network."""

import functools
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.files import read_tensors, write_tensors
from othello_env.errors import InputError, excerpt
from othello_env.game.squares import require_same_size, require_size
from solvers.evaluator.network import PatternNetwork
from solvers.evaluator.shapes import DISC, PHASE_ENTRIES, PHASES_OF, SPREADS, require_array

FORMAT, VERSION = "othello-patterns", 2
SHIPPED = Path(__file__).with_name("weights.safetensors")
_SHIPPED_FOR_SIX = SHIPPED.with_name("weights-6x6.safetensors")
_ARRAYS = ("tables", "midgame_spreads", "endgame_spreads")
_NETWORK = ("rows", "heads", "spreads")


def _unfitted_spreads() -> NDArray[np.int16]:
    return np.full(SPREADS, 6 * DISC, np.int16)


@dataclass(frozen=True, eq=False)
class Weights:
    """Pattern weights and ProbCut's standard deviations, in `DISC`ths of a disc.

    >>> Weights.zeros(size=6).save("mine.safetensors")
    >>> Weights.load("mine.safetensors").size
    6
    """

    tables: NDArray[np.int16]  # (phase, entry)
    # (empties, depth): of a search to that depth about its shallow predictor.
    midgame_spreads: NDArray[np.int16] = field(default_factory=_unfitted_spreads)
    # (empties, depth): of the exact score about a search to that depth.
    endgame_spreads: NDArray[np.int16] = field(default_factory=_unfitted_spreads)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    network: PatternNetwork | None = (
        None  # for play and estimates; the exact solver keeps to the tables
    )
    size: int = 8  # of the board

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", require_size(self.size))
        shapes = (PHASES_OF[self.size], PHASE_ENTRIES), SPREADS, SPREADS
        for name, shape in zip(_ARRAYS, shapes, strict=True):
            require_array(name, getattr(self, name), np.int16, shape)
        if not isinstance(self.network, PatternNetwork | None):
            raise InputError(f"network must be that of other weights, not {excerpt(self.network)}")
        if self.network is not None:
            require_same_size("the network", 8, "the table", self.size)

    @classmethod
    def zeros(cls, size: int = 8) -> "Weights":
        """Weights that know nothing."""
        return cls(np.zeros((PHASES_OF[require_size(size)], PHASE_ENTRIES), np.int16), size=size)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Weights":
        """Read and check a weights file."""
        path = Path(path)
        arrays, header = read_tensors(path, FORMAT, VERSION, "Copy or train the weights again.")
        size = header.get("size", 8) if header["version"] > 1 else 8
        networked = any(name in arrays for name in _NETWORK)
        try:
            if missing := sorted({*_ARRAYS, *(_NETWORK if networked else ())} - arrays.keys()):
                raise InputError(f"it has no {missing[0]}")
            network = PatternNetwork(*(arrays[name] for name in _NETWORK)) if networked else None
            # NumPy's own arrays get huge pages, where the system has them.
            tables = {name: arrays[name].copy() for name in _ARRAYS}
            return cls(**tables, provenance=header, network=network, size=size)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file atomically."""
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        if self.network is not None:
            arrays |= {name: getattr(self.network, name) for name in _NETWORK}
        header = {**self.provenance, "format": FORMAT, "version": VERSION, "size": self.size}
        write_tensors(Path(path), arrays, header)


@functools.cache
def default_file(size: int = 8) -> Path | None:
    """The shipped weights, which 4x4 does not need. For 8x8, `OTHELLO_WEIGHTS` may name others."""
    if size == 8:
        return Path(os.environ.get("OTHELLO_WEIGHTS") or SHIPPED).absolute()
    return _SHIPPED_FOR_SIX if size == 6 else None


def default_weights(size: int = 8) -> Weights:
    """The weights of a search that is given none."""
    return _loaded(default_file(size), size)


@functools.cache
def _loaded(path: Path | None, size: int) -> Weights:
    weights = Weights.zeros(size) if path is None else Weights.load(path)
    require_same_size(str(path), weights.size, "OTHELLO_WEIGHTS", size)
    return weights


def require_weights(weights: object, size: int = 8) -> Weights:
    """The given weights, if they are for that board, or for None the default ones."""
    if weights is None:
        return default_weights(size)
    if not isinstance(weights, Weights):
        raise InputError(f"weights must come from Weights.load(path), not {excerpt(weights)}")
    require_same_size("the evaluator", weights.size, "the position", size)
    return weights
