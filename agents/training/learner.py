"""What a run needs of a method of training, and what the methods share."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from agents.networks.module import NetworkModule
from othello_env._runtime.files import Tensors

REPLAY = "replay"  # the part of a memory that is positions; any other is a network's weights


class Learner(Protocol):
    """Improves a network a little at a time."""

    network: NetworkModule
    optimisers: list[torch.optim.Optimizer]  # each with one group of weights

    def resume(self, steps: int, memory: Tensors) -> None:
        """Get ready to go on from `steps`, with what `memory` returned then."""
        ...

    def advance(self, learning_rate: float) -> tuple[int, Mapping[str, float]]:
        """Train for about a second. Returns the steps taken, and figures for the logs.

        A figure whose name ends in `_seconds` is summed over the run; others are averaged.
        """
        ...

    def memory(self) -> Tensors:
        """What must be kept, beside the network and the optimisers."""
        ...

    def close(self) -> None:
        """Release the learner's resources."""
        ...


def derived_seed(seed: int, *purpose: int) -> int:
    """A seed unrelated to any other's. Env i takes `seed + i`, so near seeds would share games."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0] >> 1)


def prefixed(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    """Tensors renamed, so as to share a file with others."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    """The tensors that `prefixed` renamed."""
    start = prefix + "/"
    return {name[len(start) :]: each for name, each in tensors.items() if name.startswith(start)}
