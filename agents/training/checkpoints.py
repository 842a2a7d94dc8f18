"""A run's whole state in one atomic file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from msgspec import Meta
from numpy.typing import NDArray
from torch.optim import Optimizer

from agents.networks.architecture import Architecture
from agents.networks.files import require_shapes
from agents.networks.module import NetworkModule
from agents.training.selfplay import Experience
from othello_env._runtime.files import Tensors, checked, read_tensors, require_arrays, write_tensors
from othello_env.errors import InputError
from othello_env.game.boards import as_boards
from othello_env.game.squares import require_same_size

FORMAT, VERSION = "othello-checkpoint", 2
CHECKPOINT = "checkpoint.safetensors"
_REPLAY = "memory/replay"  # any other part of a method's memory is a network's weights

_Whole = Annotated[int, Meta(ge=0, le=2**62)]
# Names go into the logs, which a lone surrogate would break.
_Figures = dict[
    Annotated[str, Meta(pattern=r"\A[^\ud800-\udfff]*\Z")],
    _Whole | Annotated[float, Meta(gt=-1e30, lt=1e30)],
]


@dataclass
class TrainingState:
    """How far a run has come since it was begun."""

    steps: _Whole = 0
    totals: _Figures = field(default_factory=dict)  # seconds, by what they were spent on
    history: list[_Figures] = field(default_factory=list)  # the rows of progress.csv

    def __post_init__(self) -> None:
        if not all(row.keys() >= {"steps", "discs_lost", "optimal_rate"} for row in self.history):
            raise InputError("its history lacks a figure")


@dataclass(frozen=True)
class Checkpoint:
    """The network, its optimisers, the method's memory and the training state."""

    architecture: Architecture
    state: TrainingState
    tensors: Tensors

    def restore(self, network: NetworkModule, optimisers: Sequence[Optimizer]) -> Tensors:
        """Load the saved values into a new network and its optimisers. Returns the memory."""
        network.load(unprefixed("network", self.tensors))
        for optimiser in optimisers:
            states = {}
            for index, name in enumerate(_weight_names(network, optimiser)):
                if stored := unprefixed(f"optimiser/{name}", self.tensors):
                    states[index] = {key: torch.tensor(value) for key, value in stored.items()}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
        return unprefixed("memory", self.tensors)


def save_checkpoint(
    folder: Path,
    network: NetworkModule,
    optimisers: Sequence[Optimizer],
    memory: Tensors,
    state: TrainingState,
) -> None:
    """Replace the folder's checkpoint."""
    tensors = prefixed("network", network.tensors()) | prefixed("memory", memory)
    for optimiser in optimisers:
        names = _weight_names(network, optimiser)
        for index, moments in optimiser.state_dict()["state"].items():
            for key, value in moments.items():
                tensors[f"optimiser/{names[index]}/{key}"] = value.cpu().numpy()
    header = {"architecture": asdict(network.architecture), "tally": asdict(state)}
    write_tensors(folder / CHECKPOINT, tensors, {"format": FORMAT, "version": VERSION, **header})


def load_checkpoint(folder: Path, size: int) -> Checkpoint | None:
    """The checkpoint of a run on this board, if the folder has one."""
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    remedy = (
        f"To go on from the last saved weights, give {folder} as init to a run in a new folder."
    )
    tensors, header = read_tensors(path, FORMAT, VERSION, remedy)
    architecture = checked(path, header.get("architecture"), Architecture, remedy)
    require_same_size(str(path), architecture.size, "the run", size)
    state = checked(path, header.get("tally"), TrainingState, remedy)
    networks = {name.rpartition("/")[0] for name in tensors if not name.startswith("optimiser/")}
    if _REPLAY in networks:
        _require_replay(path, unprefixed(_REPLAY, tensors), size, remedy)
    for prefix in (networks - {_REPLAY}) | {"network"}:
        require_shapes(path, unprefixed(prefix, tensors), architecture, remedy)
    # A fused optimiser checks no shapes.
    for name, shape in architecture.shapes().items():
        moments = unprefixed(f"optimiser/{name}", tensors)
        found = {key: each.shape for key, each in moments.items()}
        adam, muon = {"step": (), "exp_avg": shape, "exp_avg_sq": shape}, {"momentum_buffer": shape}
        is_float = all(each.dtype == np.float32 for each in moments.values())
        if found not in ({}, adam, muon) or not is_float:
            raise InputError(f"{path}: its optimiser does not fit {name}. {remedy}")
    return Checkpoint(architecture, state, tensors)


def _require_replay(path: Path, replay: Tensors, size: int, remedy: str) -> None:
    count = np.size(replay.get("values", ()))
    forms = {
        name: (column.dtype, (count, *column.shape[1:]))
        for name, column in Experience.empty(size)._asdict().items()
    }
    require_arrays(path, replay, remedy, **forms, unlearned=(np.int64, ()))
    if not 0 <= replay["unlearned"] <= count:
        raise InputError(f"{path}: its replay buffer is damaged. {remedy}")
    as_boards(replay["boards"], size)


def _weight_names(network: NetworkModule, optimiser: Optimizer) -> list[str]:
    """The names of an optimiser's one group of weights, in its own order."""
    names = {weight: name for name, weight in network.stored.items()}
    return [names[weight] for weight in optimiser.param_groups[0]["params"]]


def prefixed(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    """Tensors renamed, so as to share a file with others."""
    return {f"{prefix}/{name}": tensor for name, tensor in tensors.items()}


def unprefixed(prefix: str, tensors: Tensors) -> dict[str, NDArray[Any]]:
    """The tensors that `prefixed` renamed."""
    start = prefix + "/"
    return {name[len(start) :]: each for name, each in tensors.items() if name.startswith(start)}
