"""The MLP, the n-tuple network and the CNN, which read every square.

A trunk gives each square a short vector, and the position a value. A small head then scores each
legal move from its square's vector, the sum of those of the discs that it flips, and its features.

The MLP's weights are tied across the eight symmetries, so it treats symmetric positions exactly
alike and learns from each position as from eight. Its hidden layers are eight equal blocks, one for
each way to turn the board; `untied` spreads the stored weights into ordinary dense layers.

The n-tuple network is that MLP, with a table's rows added to its first layer: to each block, those
of the lines and corners of its image of the board. They are many weights at little cost. With
features, its head also gets the table's rows for the board that the move leaves.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.networks.features import (
    MOVE_FEATURES,
    OBSERVED_PLANES,
    PLANES,
    encode,
    planes_of,
    rows_after_moves,
    rows_of,
    table_rows,
)
from agents.networks.operations import Operations, Parameters, Scores, Shapes, with_biases
from othello_env.game.boards import Boards, empties_of
from othello_env.game.symmetry import ACTION_IMAGES, SYMMETRIES

_SQUARE_VECTOR = 4  # of the MLP
_HEAD_WIDTH = 32
_TABLE_SCALE, _AFTER_SCALE = 0.05, 0.02  # for the rows of one image, and of all eight
_EMPTIES_PER_STAGE = 4


def gains(size: int) -> dict[str, float]:
    """A square's vector has inputs from each symmetry, and not from each stored block."""
    return {"squares_weight": (size * size / SYMMETRIES) ** 0.5, "square_class_bias": 2.0}


@functools.cache
def _square_classes(size: int) -> NDArray[np.int64]:
    """What each square is under symmetry: a corner, an X-square and so on."""
    return np.unique(ACTION_IMAGES[size][:, :-1].min(axis=0), return_inverse=True)[1]


@functools.cache
def _ties(size: int) -> dict[str, NDArray[np.int64]]:
    """For each tied layer, the stored block that joins input block i to output block j."""
    images = ACTION_IMAGES[size][:, :-1]
    composed = images[:, images]  # [k, b] is k after b
    matches = (composed[None] == images[:, None, None]).all(axis=-1)  # [a, k, b]
    # Between hidden layers, [a, b] is the symmetry that gives a when it follows b.
    return {"stem": images.T, "hidden": matches.argmax(axis=1), "squares": images}


def shapes(kind: str, width: int, depth: int, features: bool, size: int) -> Shapes:
    """The stored tensors."""
    planes, moves = (PLANES, MOVE_FEATURES) if features else (OBSERVED_PLANES, 0)
    layers: Shapes
    if kind != "cnn":
        units, vector = width // SYMMETRIES, _SQUARE_VECTOR
        layers = {"stem": (size * size, planes, units)}
        layers |= {f"hidden{i}": (SYMMETRIES, units, units) for i in range(1, depth)}
        layers["squares"] = (size * size, units, vector)
    else:
        units = vector = width
        layers = {"stem": (3, 3, planes + moves, units)}
        layers |= {f"block{i}{j}": (3, 3, units, units) for i in range(depth) for j in "ab"}
    after = units if kind == "ntuple" and features else 0
    layers["head"] = ((2 if features else 1) * vector + moves + after, _HEAD_WIDTH)
    layers |= {"logit": (_HEAD_WIDTH, 1), "value": (units, 1)}
    classes = int(_square_classes(size).max()) + 1
    tables: Shapes = {"tuples_table": (table_rows(size), units)} if kind == "ntuple" else {}
    if after:
        tables["stage_bias"] = (2, size * size // _EMPTIES_PER_STAGE + 1, units)
    return with_biases(layers) | tables | {"square_class_bias": (classes, _HEAD_WIDTH)}


def untied(kind: str, size: int, stored: Parameters, ops: Operations) -> Parameters:
    """The weights that `forward` takes."""
    weights = dict(stored)
    weights["square_class_bias"] = ops.take(stored["square_class_bias"], _square_classes(size))
    if kind == "cnn":  # which has no tied layers
        return weights
    for name in stored:
        layer, _, part = name.rpartition("_")
        ties = _ties(size).get(layer.rstrip("0123456789"))
        if ties is not None and part == "weight":
            (rows, columns), (_, inputs, outputs) = ties.shape, stored[name].shape
            blocks = ops.take(stored[name], ties.ravel()).reshape(rows, columns, inputs, outputs)
            weights[name] = blocks.swapaxes(1, 2).reshape(rows * inputs, columns * outputs)
        elif ties is not None:
            weights[name] = ops.take(stored[name][None], np.zeros_like(ties[0])).reshape(-1)
    # The value reads the mean of the eight blocks.
    copies = [stored["value_weight"] / SYMMETRIES] * SYMMETRIES
    weights["value_weight"] = ops.join(*copies, axis=0)
    return weights


def _trunk(weights: Parameters, depth: int, planes: Any, rows: Any, ops: Operations) -> Any:
    """The MLP's last hidden layer. `rows` are the n-tuple network's sums of table rows, or None."""
    hidden = _dense(weights, ops, "stem", planes.reshape(len(planes), -1))
    if rows is not None:
        hidden = hidden + _TABLE_SCALE * rows.reshape(len(planes), -1)
    hidden = ops.relu(hidden)
    for i in range(1, depth):
        hidden = hidden + ops.relu(_dense(weights, ops, f"hidden{i}", hidden))
    return hidden


def _dense(weights: Parameters, ops: Operations, layer: str, array: Any) -> Any:
    return ops.dense(array, weights[f"{layer}_weight"], weights[f"{layer}_bias"])


def values_alone(
    weights: Parameters, depth: int, features: bool, size: int, boards: Boards, ops: Operations
) -> Any:
    """The values of the MLP or the n-tuple network, in a third of the time of `forward`."""
    planes, rows = ops.adopt(planes_of(boards, features, size)), None
    if "tuples_table" in weights:
        (rows,) = ops.look_up(weights["tuples_table"], rows_of(boards, size))
    return _dense(weights, ops, "value", _trunk(weights, depth, planes, rows, ops))[:, 0]


def forward(
    weights: Parameters,
    kind: str,
    depth: int,
    features: bool,
    size: int,
    boards: Boards,
    ops: Operations,
) -> Scores:
    """Score the legal squares and the boards."""

    dense = functools.partial(_dense, weights, ops)

    def convolve(layer: str, array: Any) -> Any:
        return ops.convolve(array, weights[f"{layer}_weight"], weights[f"{layer}_bias"])

    inputs = encode(boards, features, size)
    planes, places, moves, flipped, flippers = map(ops.adopt, inputs)
    count, area = len(planes), size * size
    after: list[Any] = []
    if kind != "cnn":
        now = None
        if kind == "ntuple":
            rows = [rows_of(boards, size)]
            if features:
                rows.append(rows_after_moves(boards, size))
            now, *after = ops.look_up(weights["tuples_table"], *rows)
        summary = _trunk(weights, depth, planes, now, ops)
        vectors = dense("squares", summary)
    else:
        spread = ops.put(count * area, places, moves, 0.0).reshape(count, area, moves.shape[1])
        vectors = ops.relu(
            convolve("stem", ops.join(planes, spread).reshape(count, size, size, -1))
        )
        for i in range(depth):
            inner = ops.relu(convolve(f"block{i}a", vectors))
            vectors = ops.relu(vectors + convolve(f"block{i}b", inner))
        summary = vectors.reshape(count, area, -1).mean(1)
    vectors = vectors.reshape(count * area, -1)
    parts = [ops.take(vectors, places), moves]
    if features:
        parts.append(ops.sum_by(len(places), flippers, ops.take(vectors, flipped)))
    shortcut = 0.0
    if after:
        stages = empties_of(boards, size).astype(np.int64) // _EMPTIES_PER_STAGE
        shifts, slopes = (
            ops.take(each, stages[inputs.places // area]) for each in weights["stage_bias"]
        )
        left = _AFTER_SCALE * after[0]
        parts.append(ops.relu(left + shifts))
        # The rows also reach the logit directly, as in a linear evaluator for each stage.
        shortcut = (left * (slopes + left.shape[1] ** -0.5)).sum(1)[:, None]
    head = dense("head", ops.join(*parts)) + ops.take(weights["square_class_bias"], places % area)
    return Scores(dense("logit", ops.relu(head)) + shortcut, places, dense("value", summary)[:, 0])
