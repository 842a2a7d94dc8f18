"""A run's whole state in one atomic file."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from msgspec import Meta
from numpy.typing import NDArray

from agents.networks.architecture import Architecture
from agents.networks.files import require_shapes
from agents.training.learner import REPLAY, Learner, prefixed, unprefixed
from agents.training.selfplay import Experience
from othello_env._runtime.files import Tensors, checked, read_tensors, require_arrays, write_tensors
from othello_env.errors import InputError
from othello_env.game.boards import as_boards

FORMAT, VERSION = "othello-checkpoint", 2
CHECKPOINT = "checkpoint.safetensors"
_REPLAY = f"memory/{REPLAY}"


_Whole = Annotated[int, Meta(ge=0, le=2**62)]
# Names go into the logs, which a lone surrogate would break.
_Figures = dict[
    Annotated[str, Meta(pattern=r"\A[^\ud800-\udfff]*\Z")],
    _Whole | Annotated[float, Meta(gt=-1e30, lt=1e30)],
]


@dataclass
class Headway:
    """How far a run has come, over all its sittings."""

    steps: _Whole = 0
    totals: _Figures = field(default_factory=dict)  # seconds, by what they were spent on
    history: list[_Figures] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not all(row.keys() >= {"steps", "discs_lost", "optimal_rate"} for row in self.history):
            raise InputError("its history lacks a figure")


@dataclass(frozen=True)
class Checkpoint:
    """The network, the optimiser, the learner's memory and the headway."""

    architecture: Architecture
    headway: Headway
    tensors: Tensors

    def restore(self, learner: Learner) -> None:
        """Put a new learner where the saved one was."""
        learner.network.load(unprefixed("network", self.tensors))
        for optimiser, names in _optimised(learner):
            stored = (unprefixed(f"optimiser/{name}", self.tensors) for name in names)
            states = {
                index: {key: torch.tensor(value) for key, value in state.items()}
                for index, state in enumerate(stored)
                if state
            }
            optimiser.load_state_dict({**optimiser.state_dict(), "state": states})
        learner.resume(self.headway.steps, unprefixed("memory", self.tensors))


def save_checkpoint(folder: Path, learner: Learner, headway: Headway) -> None:
    """Replace the folder's checkpoint."""
    moments: dict[str, NDArray[Any]] = {
        f"optimiser/{names[index]}/{key}": value.cpu().numpy()
        for optimiser, names in _optimised(learner)
        for index, state in optimiser.state_dict()["state"].items()
        for key, value in state.items()
    }
    tensors = prefixed("network", learner.network.tensors()) | prefixed("memory", learner.memory())
    header = {"architecture": asdict(learner.network.architecture), "tally": asdict(headway)}
    is_first = learner.network.architecture.is_of_version_1 and not unprefixed(_REPLAY, tensors)
    version = 1 if is_first else VERSION
    write_tensors(
        folder / CHECKPOINT, tensors | moments, {"format": FORMAT, "version": version, **header}
    )


def load_checkpoint(folder: Path) -> Checkpoint | None:
    """The folder's checkpoint, if it has one."""
    path = folder / CHECKPOINT
    if not path.exists():
        return None
    remedy = (
        f"To go on from the last saved weights, give {folder} as init to a run in a new folder."
    )
    tensors, header = read_tensors(path, FORMAT, VERSION, remedy)
    architecture = checked(path, header.get("architecture"), Architecture, remedy)
    headway = checked(path, header.get("tally"), Headway, remedy)
    networks = {name.rpartition("/")[0] for name in tensors if not name.startswith("optimiser/")}
    if _REPLAY in networks:
        _require_replay(path, unprefixed(_REPLAY, tensors), architecture.size, remedy)
    for prefix in (networks - {_REPLAY}) | {"network"}:
        require_shapes(path, unprefixed(prefix, tensors), architecture, remedy)
    # A fused optimiser checks no shapes.
    for name, shape in architecture.shapes().items():
        state = unprefixed(f"optimiser/{name}", tensors)
        found = {
            key: each.shape if each.dtype == np.float32 else None for key, each in state.items()
        }
        adam, muon = {"step": (), "exp_avg": shape, "exp_avg_sq": shape}, {"momentum_buffer": shape}
        if found not in ({}, adam, muon):
            raise InputError(f"{path}: its optimiser does not fit {name}. {remedy}")
    return Checkpoint(architecture, headway, tensors)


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


def _optimised(learner: Learner) -> Iterator[tuple[torch.optim.Optimizer, list[str]]]:
    """Each optimiser, and the names of its weights in its own order."""
    names = {weight: name for name, weight in learner.network.stored.items()}
    for optimiser in learner.optimisers:
        yield optimiser, [names[weight] for weight in optimiser.param_groups[0]["params"]]
