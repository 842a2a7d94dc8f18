"""A user's own network, in any framework, with its answers checked."""

import inspect
import sys
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from agents.networks.operations import Floats
from othello_env.errors import InputError, PlayerError, excerpt
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards, masks_of, observations_of
from othello_env.game.squares import SIZES, board_name
from othello_env.play.guard import accepts, blame, describe, user_code


class ShapeError(InputError):
    """A network's answer does not have the shapes of the board that it was shown."""


@dataclass(frozen=True)
class UserNetwork:
    """A function `(observations, masks) -> (logits, values)`, or a torch module, on one board."""

    function: Any
    size: int
    name: str = "evaluate"
    rows: int = 0  # it is asked for at least so many, filled up with the standard start
    # A critic with a linear output overshoots 1 a little. One that gives discs does so by far.
    max_value: float = 1.5
    is_shared: bool = False  # by threads, which then take turns

    def __post_init__(self) -> None:
        function = self.function
        is_function = callable(function) and accepts(function, "observations", "masks")
        if isinstance(function, type) or not (is_function or _is_module(function)):
            raise InputError(
                f"{self.name} must be a function of (observations, masks), or an instance of a "
                f"torch module, not {excerpt(function)}"
            )

    def logits(self, boards: Boards) -> Floats:
        """The logits of the actions, (N, actions). The values may then be of any size."""
        return self._checked(boards, np.inf)[0]

    def evaluate(self, boards: Boards) -> tuple[Floats, Floats | None]:
        """The logits, (N, actions), and the values for the mover, (N,), if it gives any."""
        return self._checked(boards, self.max_value)

    def _checked(self, boards: Boards, max_value: float) -> tuple[Floats, Floats | None]:
        count, shown = len(boards), boards
        if self.rows > count:
            filler = PositionBatch.initial(self.rows - count, self.size).boards
            shown = np.concatenate([boards, filler])
        logits, values = self._arrays(self._ask(shown), len(shown))
        logits, values = logits[:count], None if values is None else values[:count]
        if not logits.max() < np.inf:
            # The logit of an illegal action may be anything.
            is_bad = (~(logits < np.inf) & (masks_of(boards, self.size) == 1)).any(axis=1)
            if is_bad.any():
                fault = "a legal action a logit that is NaN or infinite"
                raise self._refusal(fault, boards[is_bad])
        if values is not None and not np.abs(values).max() <= max_value:
            is_bad = ~(np.abs(values) <= max_value)
            value = "NaN" if np.isnan(values[is_bad][0]) else f"{values[is_bad][0]:g}"
            raise self._refusal(f"the value {value}, which is not from -1 to 1", boards[is_bad])
        return logits, values

    def _ask(self, boards: Boards) -> Any:
        observations, masks = observations_of(boards, self.size), masks_of(boards, self.size)
        with user_code() if self.is_shared else nullcontext():
            try:
                if _is_module(self.function):
                    return _run_module(self.function, observations, masks)
                return self.function(observations, masks)
            except (Exception, SystemExit) as error:
                where = f"a batch of {len(boards)} on {board_name(self.size)}"
                raise blame(PlayerError, self.name, describe(error), where) from error

    def _arrays(self, answer: Any, count: int) -> tuple[Floats, Floats | None]:
        """An answer's logits and values, as arrays of the right shapes."""
        try:
            parts = list(answer) if isinstance(answer, tuple | list) else [answer]
            arrays = [_as_floats(part) for part in parts if part is not None]
            if arrays[0].ndim == 1 and isinstance(answer, list):  # rows of logits
                arrays = [np.stack(arrays)]
            logits, values = arrays if len(arrays) > 1 else (arrays[0], None)
        except (TypeError, ValueError, IndexError):
            found = excerpt(answer)
            raise ShapeError(f"{self.name} must return logits and values, not {found}") from None
        shape, shapes = (count, self.size**2 + 1), " and ".join(str(each.shape) for each in arrays)
        if logits.shape != shape or not (values is None or values.shape in ((count,), (count, 1))):
            raise ShapeError(
                f"{self.name} must return logits of shape {shape} and values of shape {(count,)}, "
                f"not {shapes}. On {board_name(self.size)} the actions are the {self.size**2} "
                "squares and then the pass"
            )
        return logits, None if values is None else values.reshape(-1)

    def _refusal(self, fault: str, boards: Boards) -> InputError:
        position = PositionBatch(boards[:1], size=self.size)[0]
        return InputError(f"{self.name} gave {fault}, in {position} (X is the mover)")


def networks_that_fit(function: Any, name: str) -> list[UserNetwork]:
    """A network for each board on which `function` answers. Only a trial can show which."""
    networks: list[UserNetwork] = []
    failures: list[Exception] = []
    for size in reversed(SIZES):
        network = UserNetwork(function, size, name, is_shared=True)
        try:
            # Two rows, since a `squeeze()` drops the axis of one.
            network.logits(PositionBatch.initial(2, size).boards.copy())
            networks.insert(0, network)
        except (ShapeError, PlayerError) as error:
            failures.append(error)
    if not networks:
        # A wrong shape says more than what a network raises on a board that is not its own.
        cause = next((each for each in failures if isinstance(each, ShapeError)), failures[0])
        raise InputError(str(cause)) from cause
    return networks


def _is_module(function: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(function, torch.nn.Module)


def _run_module(module: Any, observations: Any, masks: Any) -> Any:
    """Call a module where its weights are, in evaluation mode, and leave it as it was."""
    import torch

    weight = next((each for each in module.parameters() if each.is_floating_point()), None)
    inputs = [torch.from_numpy(observations).to(torch.zeros(0) if weight is None else weight)]
    if inspect.ismethod(module.forward) and not accepts(module.forward, "observations"):
        inputs.append(torch.from_numpy(masks).to(inputs[0].device, torch.bool))
    training = [each for each in module.modules() if each.training]
    try:
        for each in training:
            each.training = False
        with torch.no_grad():
            return module(*inputs)
    finally:
        for each in training:
            each.training = True


def _as_floats(array: Any) -> Floats:
    # A torch tensor may carry a gradient, lie on a GPU, or be of a type that NumPy lacks.
    array = array.detach().float().cpu() if hasattr(array, "detach") else array
    return np.require(np.atleast_1d(np.asarray(array)), np.float32, ["C", "W"])
