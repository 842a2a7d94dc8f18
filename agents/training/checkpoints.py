"""A run's whole state in one atomic file."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from agents.networks.architecture import Architecture
from agents.networks.files import require_shapes
from agents.training.learner import Learner, prefixed, unprefixed
from othello_env.errors import InputError
from othello_env.tensors import Tensors, read_tensors, write_tensors

FORMAT, VERSION = "othello-checkpoint", 1
CHECKPOINT = "checkpoint.safetensors"


@dataclass
class Tally:
    """How far a run has come, over all its sittings."""

    steps: int = 0
    totals: dict[str, float] = field(default_factory=dict)  # seconds, by what they were spent on
    history: list[dict[str, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    """The network, the optimiser, the learner's memory and the tally."""

    architecture: Architecture
    tally: Tally
    tensors: Tensors

    def restore(self, learner: Learner) -> None:
        """Put a new learner where the saved one was."""
        learner.network.load(unprefixed("network", self.tensors))
        for prefix, optimiser in learner.optimisers.items():
            states: dict[int, dict[str, torch.Tensor]] = {}
            for key, value in unprefixed(prefix, self.tensors).items():
                index, name = key.split("/")
                states.setdefault(int(index), {})[name] = torch.tensor(value)
            optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
        learner.resume(self.tally.steps, unprefixed("memory", self.tensors))


def save_checkpoint(folder: Path, learner: Learner, tally: Tally) -> None:
    """Replace the folder's checkpoint."""
    moments: dict[str, NDArray[Any]] = {
        f"{prefix}/{index}/{name}": value.cpu().numpy()
        for prefix, optimiser in learner.optimisers.items()
        for index, state in optimiser.state_dict()["state"].items()
        for name, value in state.items()
    }
    tensors = prefixed("network", learner.network.tensors()) | prefixed("memory", learner.memory())
    header = {"architecture": asdict(learner.network.architecture), "tally": asdict(tally)}
    write_tensors(
        folder / CHECKPOINT, tensors | moments, {"format": FORMAT, "version": VERSION, **header}
    )


def load_checkpoint(folder: Path) -> Checkpoint | None:
    """The folder's checkpoint, if it has one."""
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    remedy = f"To go on from the last saved weights, use --init {folder} with a new --out."
    tensors, header = read_tensors(path, FORMAT, VERSION, remedy)
    try:
        architecture, tally = Architecture(**header["architecture"]), Tally(**header["tally"])
    except (InputError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from None
    require_shapes(path, unprefixed("network", tensors), architecture, remedy)
    return Checkpoint(architecture, tally, tensors)
