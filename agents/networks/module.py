"""The networks as a torch module, for training."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from agents.networks.architecture import Architecture, Network
from agents.networks.operations import Floats, Operations, Parameters, add_to_rows, row_sums
from othello_env.game.boards import Boards


class _RowSums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, table: Any, *rows: Any) -> tuple[Any, ...]:
        context.rows, context.shape = rows, table.shape
        return tuple(torch.from_numpy(row_sums(table.detach().numpy(), each)) for each in rows)

    @staticmethod
    def backward(context: Any, *slopes: Any) -> tuple[Any, ...]:
        gradient = torch.zeros(context.shape)
        for rows, slope in zip(context.rows, slopes, strict=True):
            add_to_rows(gradient.numpy(), rows, slope.contiguous().numpy())
        return gradient, *[None] * len(slopes)


class _TorchOperations(Operations):
    def __init__(self, device: torch.device) -> None:
        self._device = device

    def adopt(self, array: NDArray[Any]) -> Any:
        tensor, kind = torch.from_numpy(array).to(self._device), self._device.type
        if array.dtype != np.uint8:
            return tensor
        halved = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
        return tensor.to(torch.get_autocast_dtype(kind) if halved else torch.float32)

    def take(self, array: Any, rows: Any) -> Any:
        rows = torch.as_tensor(rows, device=array.device)
        if array.ndim == 2 and array.requires_grad:  # index_select's gradient is slow on short rows
            return array.gather(0, rows[:, None].expand(-1, array.shape[1]))
        return array.index_select(0, rows)

    def put(self, count: int, rows: Any, values: Any, fill: float) -> Any:
        array = torch.full((count, values.shape[1]), fill, device=self._device)
        return array.index_copy_(0, rows, values.float())

    def sum_by(self, count: int, groups: Any, values: Any) -> Any:
        sums = values.new_zeros((count, values.shape[1]))
        return sums.scatter_add_(0, groups[:, None].expand_as(values), values)

    def look_up(self, table: Any, *rows: Any) -> list[Any]:
        if table.is_cpu:
            return list(_RowSums.apply(table, *rows))  # type: ignore[no-untyped-call]
        indices = (self.adopt(each.astype(np.int32)) for each in rows)
        return [functional.embedding_bag(each, table, mode="sum") for each in indices]

    def join(self, *parts: Any, axis: int = -1) -> Any:
        return torch.cat(parts, dim=axis)

    def relu(self, array: Any, in_place: bool = True) -> Any:
        return array.relu_() if in_place else array.relu()

    def dense(self, array: Any, weight: Any, bias: Any) -> Any:
        return torch.addmm(bias, array, weight)

    def convolve(self, array: Any, weight: Any, bias: Any) -> Any:
        # Both permutations are views: the data stays channels-last, which processors prefer.
        image, kernel = array.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1)
        return functional.conv2d(image, kernel, bias, padding=1).permute(0, 2, 3, 1)


class NetworkModule(torch.nn.Module):
    """Takes boards, and gives the actions' logits, (N, actions), and the values, (N,)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.stored = torch.nn.ParameterDict(
            {name: _initial(name, shape) for name, shape in architecture.shapes().items()}
        )

    def forward(self, boards: Boards) -> tuple[Any, Any]:
        ops = _TorchOperations(self.stored["logit_bias"].device)
        weights = self.architecture.prepared(dict(self.stored), ops)
        logits, values = self.architecture.evaluate(weights, boards, ops)
        return logits, values.float()

    def tensors(self) -> dict[str, NDArray[np.float32]]:
        """A copy of the weights as they are stored."""
        return {name: each.detach().cpu().numpy().copy() for name, each in self.stored.items()}

    def load(self, tensors: Parameters) -> None:
        """Take weights of the right shapes."""
        self.stored.load_state_dict({name: torch.tensor(each) for name, each in tensors.items()})

    def frozen(self, tensors: Parameters | None = None) -> "FrozenNetwork":
        """A copy of the present weights, or those given, ready to play on the module's device."""
        device = self.stored["logit_bias"].device
        return FrozenNetwork(self.architecture, tensors or self.tensors(), device)


class FrozenNetwork(Network):
    """A network that plays in torch."""

    def __init__(
        self, architecture: Architecture, stored: Parameters, device: torch.device
    ) -> None:
        self.architecture, self._ops = architecture, _TorchOperations(device)
        tensors = {name: torch.tensor(each, device=device) for name, each in stored.items()}
        self._weights = architecture.prepared(tensors, self._ops)

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats]:
        with torch.inference_mode():
            logits, values = self.architecture.evaluate(self._weights, boards, self._ops)
        return logits.cpu().numpy(), values.cpu().numpy()

    def values(self, boards: Boards) -> Floats:
        with torch.inference_mode():
            values: Floats = (
                self.architecture.values(self._weights, boards, self._ops).cpu().numpy()
            )
        return values


def _initial(name: str, shape: tuple[int, ...]) -> torch.nn.Parameter:
    if name.endswith(("_bias", "_table")):
        return torch.nn.Parameter(torch.zeros(shape))
    # Small last layers begin with a near-uniform policy, and blocks that change little.
    is_last = name.startswith(("logit", "value")) or name.endswith("b_weight")
    return torch.nn.Parameter(torch.randn(shape) * (0.1 if is_last else 1.0))
