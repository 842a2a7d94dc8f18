"""The kinds of network behind one description, for NumPy and for torch."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.networks import graph, grid
from agents.networks.operations import NUMPY, Floats, Operations, Parameters, Shapes, aligned
from othello_env._runtime.threads import one_blas_thread
from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.boards import Boards
from othello_env.game.squares import board_name, require_size
from othello_env.game.symmetry import SYMMETRIES

DEFAULT_SIZES = {"mlp": (128, 2), "ntuple": (256, 3), "cnn": (32, 3), "graph": (96, 4)}
_ILLEGAL_LOGIT, _PASS_LOGIT = -2e4, -1e4
# Graphs in one pass. Each is padded to the largest, so they go in order of size.
_GRAPHS_PER_PASS = 128
# Boards in one pass on NumPy: enough for fast products, few enough for the processor's cache.
_CHUNK = {"mlp": 512, "ntuple": 512, "cnn": 32, "graph": 1024}
_BIAS_SCALE = 0.25  # a matrix's follows from its inputs
_OUTPUT_GAINS = {"logit_weight": 2.0, "value_weight": 0.25, "value_bias": 0.2}


@dataclass(frozen=True)
class Architecture:
    """`width` is a layer's units or channels; `depth` the layers, residual blocks or rounds."""

    kind: str
    width: int
    depth: int
    features: bool = True
    size: int = 8  # of the board

    def __post_init__(self) -> None:
        require_choice("network", self.kind, DEFAULT_SIZES)
        require_int("width", self.width, SYMMETRIES, 4096 if self.is_tied else 512)
        require_size(self.size)
        require_int("depth", self.depth, 1, 32)
        if self.width % SYMMETRIES:
            raise InputError(f"width must be a multiple of {SYMMETRIES}, not {self.width}")
        if not isinstance(self.features, bool):
            raise InputError(f"features must be true or false, not {excerpt(self.features)}")
        if self.kind == "graph" and not self.features:
            raise InputError("the graph network is made of features; for none, choose mlp or cnn")

    @classmethod
    def sized(
        cls,
        kind: str,
        width: int | None = None,
        depth: int | None = None,
        features: bool = True,
        size: int = 8,
    ) -> "Architecture":
        """An architecture with its kind's usual width and depth, where none is given."""
        usual = DEFAULT_SIZES[require_choice("network", kind, DEFAULT_SIZES)]
        extent = usual[0] if width is None else width, usual[1] if depth is None else depth
        return cls(kind, *extent, features, size)

    @property
    def is_tied(self) -> bool:
        """Whether it treats symmetric positions exactly alike."""
        return self.kind in ("mlp", "ntuple")

    def __str__(self) -> str:
        extra = "" if self.features else " with no features"
        extra += "" if self.size == 8 else f" for {board_name(self.size)}"
        return f"{self.kind} of width {self.width} and depth {self.depth}{extra}"

    def shapes(self) -> Shapes:
        """The stored tensors."""
        if self.kind == "graph":
            return graph.shapes(self.width, self.depth)
        return grid.shapes(self.kind, self.width, self.depth, self.features, self.size)

    def prepared(self, stored: Parameters, ops: Operations) -> Parameters:
        """The weights that `evaluate` takes.

        They are stored at about unit size, so that one learning rate suits every layer.
        """
        gains = _OUTPUT_GAINS | (graph.GAINS if self.kind == "graph" else grid.gains(self.size))
        weights = {}
        for name, each in stored.items():
            usual = _BIAS_SCALE if name.endswith("_bias") else math.prod(each.shape[:-1]) ** -0.5
            is_table = name.endswith("_table")  # too large to copy, so its sums are scaled
            weights[name] = each if is_table else each * (usual * gains.get(name, 1.0))
        return weights if self.kind == "graph" else grid.untied(self.kind, self.size, weights, ops)

    def evaluate(self, weights: Parameters, boards: Boards, ops: Operations) -> tuple[Any, Any]:
        """The logits of the actions, (N, actions), and the values for the mover, (N,)."""
        boards = np.ascontiguousarray(boards)
        if self.kind != "graph" or len(boards) <= _GRAPHS_PER_PASS:
            return self._pass(weights, boards, ops)
        order = np.argsort(graph.node_counts(boards, self.size), kind="stable")
        parts = np.split(boards[order], range(_GRAPHS_PER_PASS, len(boards), _GRAPHS_PER_PASS))
        results = zip(*(self._pass(weights, part, ops) for part in parts), strict=True)
        unsorted = np.argsort(order)
        logits, values = (ops.take(ops.join(*each, axis=0), unsorted) for each in results)
        return logits, values

    def values(self, weights: Parameters, boards: Boards, ops: Operations) -> Any:
        """The values alone, (N,), which only a tied network gives any sooner."""
        if not self.is_tied:
            return self.evaluate(weights, boards, ops)[1]
        layout = self.depth, self.features, self.size
        return grid.values_alone(weights, *layout, np.ascontiguousarray(boards), ops)

    def _pass(self, weights: Parameters, boards: Boards, ops: Operations) -> tuple[Any, Any]:
        if self.kind == "graph":
            logits, places, values = graph.forward(weights, self.depth, self.size, boards, ops)
        else:
            layout = self.kind, self.depth, self.features, self.size
            logits, places, values = grid.forward(weights, *layout, boards, ops)
        area = self.size * self.size
        squares = ops.put(len(boards) * area, places, logits, _ILLEGAL_LOGIT).reshape(-1, area)
        # The pass outranks an illegal square, and so wins only when it is forced.
        passes = ops.put(len(boards), places[:0], logits[:0], _PASS_LOGIT)
        return ops.join(squares, passes), values


class Network:
    """A trained network on NumPy alone, so that it plays without torch."""

    def __init__(self, architecture: Architecture, stored: Parameters) -> None:
        self.architecture = architecture
        weights = architecture.prepared(stored, NUMPY)
        self._weights: Parameters = {name: aligned(each) for name, each in weights.items()}

    @property
    def size(self) -> int:
        return self.architecture.size

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats]:
        """The logits of the actions, (N, actions), and the values for the mover, (N,)."""
        logits = np.empty((len(boards), self.size**2 + 1), np.float32)
        values, chunk = np.empty(len(boards), np.float32), _CHUNK[self.architecture.kind]
        with one_blas_thread:
            for start in range(0, len(boards), chunk):
                rows = slice(start, start + chunk)
                logits[rows], values[rows] = self.architecture.evaluate(
                    self._weights, boards[rows], NUMPY
                )
        return logits, values

    def values(self, boards: Boards) -> Floats:
        """The values for the mover, (N,)."""
        chunk = _CHUNK[self.architecture.kind]
        with one_blas_thread:
            parts = np.split(boards, range(chunk, len(boards), chunk))
            return np.concatenate(
                [self.architecture.values(self._weights, p, NUMPY) for p in parts]
            )

    def logits(self, boards: Boards) -> Floats:
        """The logits of the actions, (N, actions)."""
        return self.evaluate(boards)[0]
