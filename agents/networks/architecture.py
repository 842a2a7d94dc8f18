"""The networks, written once for NumPy and for torch.

A trunk gives each square a short vector, and the position a value. A small head then scores each
legal move from its square's vector, the sum of those of the discs that it flips, and its features.

The MLP's weights are tied across the eight symmetries, so it treats symmetric positions exactly
alike and learns from each position as from eight. Its hidden layers are eight equal blocks, one for
each way to turn the board; `untied` spreads the stored weights into ordinary dense layers.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from agents.networks.features import MOVE_FEATURES, OBSERVED_PLANES, PLANES, Inputs
from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES

DEFAULT_SIZES = {"mlp": (128, 2), "cnn": (32, 3)}
_SQUARE_VECTOR = 4  # of the MLP
_HEAD_WIDTH = 32
ILLEGAL_LOGIT, _PASS_LOGIT = -2e4, -1e4

Weights = Mapping[str, Any]


@dataclass(frozen=True)
class Architecture:
    """`width` is the MLP's units or the CNN's channels; `depth` its layers or residual blocks."""

    kind: str
    width: int
    depth: int
    features: bool = True

    def __post_init__(self) -> None:
        is_mlp = require_choice("network", self.kind, DEFAULT_SIZES) == "mlp"
        require_int("width", self.width, SYMMETRIES, 4096 if is_mlp else 512)
        require_int("depth", self.depth, 1, 32)
        if self.width % SYMMETRIES:
            raise InputError(f"width must be a multiple of {SYMMETRIES}, not {self.width}")
        if not isinstance(self.features, bool):
            raise InputError(f"features must be true or false, not {excerpt(self.features)}")

    @classmethod
    def sized(
        cls, kind: str, width: int | None = None, depth: int | None = None, features: bool = True
    ) -> "Architecture":
        """An architecture with its kind's usual size, where none is given."""
        usual = DEFAULT_SIZES[require_choice("network", kind, DEFAULT_SIZES)]
        size = usual[0] if width is None else width, usual[1] if depth is None else depth
        return cls(kind, *size, features)

    def __str__(self) -> str:
        extra = "" if self.features else " with no features"
        return f"{self.kind} of width {self.width} and depth {self.depth}{extra}"

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The stored tensors. A weight's last axis is its outputs."""
        planes, moves = (PLANES, MOVE_FEATURES) if self.features else (OBSERVED_PLANES, 0)
        layers: dict[str, tuple[int, ...]]
        if self.kind == "mlp":
            units, vector = self.width // SYMMETRIES, _SQUARE_VECTOR
            layers = {"stem": (64, planes, units)}
            layers |= {f"hidden{i}": (SYMMETRIES, units, units) for i in range(1, self.depth)}
            layers["squares"] = (64, units, vector)
        else:
            units = vector = self.width
            layers = {"stem": (3, 3, planes + moves, units)}
            layers |= {
                f"block{i}{j}": (3, 3, units, units) for i in range(self.depth) for j in "ab"
            }
        layers["head"] = ((2 if self.features else 1) * vector + moves, _HEAD_WIDTH)
        layers |= {"logit": (_HEAD_WIDTH, 1), "value": (units, 1)}
        shapes = {f"{name}_weight": shape for name, shape in layers.items()}
        shapes |= {f"{name}_bias": shape[-1:] for name, shape in layers.items()}
        # What a square is, by its class under symmetry: corner, X-square and so on.
        return shapes | {"square_class_bias": (int(_SQUARE_CLASSES.max()) + 1, _HEAD_WIDTH)}


class Operations(Protocol):
    """The few operations that NumPy and torch spell differently."""

    def take(self, array: Any, rows: Any) -> Any:
        """`array[rows]`, for a flat array of row numbers."""
        ...

    def put(self, count: int, rows: Any, values: Any, fill: float) -> Any:
        """An array of `count` rows of `fill`, but for `values` at `rows`."""
        ...

    def sum_by(self, count: int, groups: Any, values: Any) -> Any:
        """The sum of the rows in each of `count` groups. Groups come in order and none is empty."""
        ...

    def join(self, *parts: Any) -> Any:
        """Concatenate along the last axis."""
        ...

    def relu(self, array: Any) -> Any:
        """Zero the negative values, perhaps in place."""
        ...

    def dense(self, array: Any, weight: Any, bias: Any) -> Any:
        """`array @ weight + bias`."""
        ...

    def convolve(self, array: Any, weight: Any, bias: Any) -> Any:
        """A zero-padded 3x3 convolution of (N, 8, 8, channels)."""
        ...


_SQUARE_IMAGES = ACTION_IMAGES[:, :64]
_SQUARE_CLASSES = np.unique(_SQUARE_IMAGES.min(axis=0), return_inverse=True)[1]


def _quotients() -> NDArray[np.int64]:
    """[a, b] is the symmetry that gives a when it follows b."""
    composed = _SQUARE_IMAGES[:, _SQUARE_IMAGES]  # [k, b] is k after b
    matches = (composed[None] == _SQUARE_IMAGES[:, None, None]).all(axis=-1)  # [a, k, b]
    quotients: NDArray[np.int64] = matches.argmax(axis=1)
    return quotients


# For each tied layer, the stored block that joins input block i to output block j.
_TIES = {"stem": _SQUARE_IMAGES.T, "hidden": _quotients(), "squares": _SQUARE_IMAGES}


def _scale(name: str, shape: tuple[int, ...]) -> float:
    """Weights are stored at about unit size, so that one learning rate suits every layer."""
    if name.endswith("_bias"):
        return {"value_bias": 0.05, "square_class_bias": 0.5}.get(name, 0.25)
    inputs = SYMMETRIES * shape[1] if name == "squares_weight" else math.prod(shape[:-1])
    return {"logit_weight": 2.0, "value_weight": 0.25}.get(name, 1.0) / math.sqrt(inputs)


def untied(architecture: Architecture, stored: Weights, ops: Operations) -> Weights:
    """The weights that `forward` takes."""
    stored = {name: each * _scale(name, each.shape) for name, each in stored.items()}
    weights = dict(stored)
    weights["square_class_bias"] = ops.take(stored["square_class_bias"], _SQUARE_CLASSES)
    for name in stored if architecture.kind == "mlp" else ():
        layer, _, part = name.rpartition("_")
        ties = _TIES.get(layer.rstrip("0123456789"))
        if ties is not None and part == "weight":
            (rows, columns), (_, inputs, outputs) = ties.shape, stored[name].shape
            blocks = ops.take(stored[name], ties.ravel()).reshape(rows, columns, inputs, outputs)
            weights[name] = blocks.swapaxes(1, 2).reshape(rows * inputs, columns * outputs)
        elif ties is not None:
            weights[name] = ops.take(stored[name][None], np.zeros_like(ties[0])).reshape(-1)
    return weights


def forward(
    architecture: Architecture, weights: Weights, inputs: Inputs, ops: Operations
) -> tuple[Any, Any]:
    """The logit of each legal square, (M,), and the value of each board for its mover, (N,)."""

    def dense(layer: str, array: Any) -> Any:
        return ops.dense(array, weights[f"{layer}_weight"], weights[f"{layer}_bias"])

    def convolve(layer: str, array: Any) -> Any:
        return ops.convolve(array, weights[f"{layer}_weight"], weights[f"{layer}_bias"])

    planes, places, moves, flipped, flippers = inputs
    count = len(planes)
    if architecture.kind == "mlp":
        hidden = ops.relu(dense("stem", planes.reshape(count, -1)))
        for i in range(1, architecture.depth):
            hidden = hidden + ops.relu(dense(f"hidden{i}", hidden))
        vectors = dense("squares", hidden)
        pooled = hidden.reshape(count, SYMMETRIES, -1).mean(1)
    else:
        spread = ops.put(count * 64, places, moves, 0.0).reshape(count, 64, moves.shape[1])
        vectors = ops.relu(convolve("stem", ops.join(planes, spread).reshape(count, 8, 8, -1)))
        for i in range(architecture.depth):
            inner = ops.relu(convolve(f"block{i}a", vectors))
            vectors = ops.relu(vectors + convolve(f"block{i}b", inner))
        pooled = vectors.reshape(count, 64, -1).mean(1)
    vectors = vectors.reshape(count * 64, -1)
    parts = [ops.take(vectors, places), moves]
    if architecture.features:
        parts.append(ops.sum_by(len(places), flippers, ops.take(vectors, flipped)))
    head = dense("head", ops.join(*parts)) + ops.take(weights["square_class_bias"], places & 63)
    logits = dense("logit", ops.relu(head))
    return logits[:, 0], dense("value", pooled)[:, 0]


def by_action(logits: Any, inputs: Inputs, ops: Operations) -> Any:
    """Logits as (N, 65). The pass outranks an illegal square, and so wins only when forced."""
    count = len(inputs.planes)
    squares = ops.put(count * 64, inputs.places, logits[:, None], ILLEGAL_LOGIT).reshape(count, 64)
    return ops.join(squares, ops.put(count, inputs.places[:0], logits[:0, None], _PASS_LOGIT))
