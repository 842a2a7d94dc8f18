"""The networks on NumPy alone, so that a trained policy plays without torch."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agents.networks.architecture import Architecture
from agents.networks.operations import Parameters
from agents.networks.row_sums import row_sums
from othello_env._runtime.process_settings import one_blas_thread
from othello_env.game.boards import Boards

# Boards in one pass: enough for fast products, few enough for the processor's cache.
_CHUNK = {"mlp": 512, "ntuple": 512, "cnn": 32, "graph": 1024}


class _NumpyOperations:
    def adopt(self, array: NDArray[Any]) -> Any:
        return array.astype(np.float32) if array.dtype == np.uint8 else array

    def take(self, array: Any, rows: Any) -> Any:
        return array.take(rows, axis=0)

    def put(self, count: int, rows: Any, values: Any, fill: float) -> Any:
        array = np.full((count, values.shape[1]), fill, np.float32)
        array[rows] = values
        return array

    def sum_by(self, count: int, groups: Any, values: Any) -> Any:
        return np.add.reduceat(values, np.searchsorted(groups, np.arange(count)))

    def look_up(self, table: Any, *rows: Any) -> list[Any]:
        return [row_sums(table, each) for each in rows]

    def join(self, *parts: Any, axis: int = -1) -> Any:
        return np.concatenate(parts, axis=axis)

    def relu(self, array: Any, in_place: bool = True) -> Any:
        return np.maximum(array, 0, out=array if in_place else None)

    def dense(self, array: Any, weight: Any, bias: Any) -> Any:
        product = array @ weight
        product += bias
        return product

    def convolve(self, array: Any, weight: Any, bias: Any) -> Any:
        count, size, _, channels = array.shape
        padded = np.zeros((count, size + 2, size + 2, channels), np.float32)
        padded[:, 1:-1, 1:-1] = array
        windows = sliding_window_view(padded, (3, 3), axis=(1, 2)).transpose(0, 1, 2, 4, 5, 3)
        flat = windows.reshape(count * size * size, -1), weight.reshape(-1, weight.shape[3])
        return self.dense(*flat, bias).reshape(count, size, size, -1)


_OPS = _NumpyOperations()


class Network:
    """A trained network, ready to play."""

    def __init__(self, architecture: Architecture, stored: Parameters) -> None:
        self.architecture = architecture
        self._weights = architecture.prepared(stored, _OPS)

    @property
    def size(self) -> int:
        return self.architecture.size

    def evaluate(self, boards: Boards) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The logits of the actions, (N, actions), and the values for the mover, (N,)."""
        logits = np.empty((len(boards), self.size**2 + 1), np.float32)
        values, chunk = np.empty(len(boards), np.float32), _CHUNK[self.architecture.kind]
        with one_blas_thread:
            for start in range(0, len(boards), chunk):
                rows = slice(start, start + chunk)
                logits[rows], values[rows] = self.architecture.evaluate(
                    self._weights, boards[rows], _OPS
                )
        return logits, values

    def logits(self, boards: Boards) -> NDArray[np.float32]:
        """The logits of the actions, (N, actions)."""
        return self.evaluate(boards)[0]
