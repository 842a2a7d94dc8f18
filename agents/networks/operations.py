"""The few operations that NumPy and torch spell differently, so that a network is written once."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env.game.boards import Boards

Parameters: TypeAlias = Mapping[str, Any]
Shapes: TypeAlias = dict[str, tuple[int, ...]]
Floats: TypeAlias = NDArray[np.float32]
# From boards to the actions' logits, (N, actions), and the values for the mover, (N,).
Assess: TypeAlias = Callable[[Boards], tuple[Floats, Floats]]


class Scores(NamedTuple):
    """What a network makes of N boards with M legal squares in all."""

    logits: Any  # (M, 1)
    places: Any  # (M,): each move's squares * board + square
    values: Any  # (N,), for the mover


class Operations(Protocol):
    """What a network needs of an array library, beyond the operators."""

    def adopt(self, array: NDArray[Any]) -> Any:
        """An input as the library's own array. Small counts, as uint8, become floats."""
        ...

    def take(self, array: Any, rows: Any) -> Any:
        """`array[rows]`, for a flat array of row numbers."""
        ...

    def put(self, count: int, rows: Any, values: Any, fill: float) -> Any:
        """A float32 array of `count` rows of `fill`, but for `values` at `rows`."""
        ...

    def sum_by(self, count: int, groups: Any, values: Any) -> Any:
        """The sum of the rows in each of `count` groups. Groups come in order and none is empty."""
        ...

    def look_up(self, table: Any, *rows: Any) -> list[Any]:
        """`table[rows].sum(1)`, for each NumPy matrix of row numbers."""
        ...

    def join(self, *parts: Any, axis: int = -1) -> Any:
        """Concatenate."""
        ...

    def relu(self, array: Any, in_place: bool = True) -> Any:
        """Zero the negative values."""
        ...

    def dense(self, array: Any, weight: Any, bias: Any) -> Any:
        """`array @ weight + bias`, for a matrix."""
        ...

    def convolve(self, array: Any, weight: Any, bias: Any) -> Any:
        """A zero-padded 3x3 convolution of (N, size, size, channels)."""
        ...


def with_biases(layers: Shapes) -> Shapes:
    """The stored tensors of some layers. A weight's last axis is its outputs."""
    weights = {f"{name}_weight": shape for name, shape in layers.items()}
    return weights | {f"{name}_bias": shape[-1:] for name, shape in layers.items()}
