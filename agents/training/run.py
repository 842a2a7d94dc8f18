"""Begin or resume a training run in a folder."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from agents.networks.files import DESCRIPTION, Model, load_model, model_path
from agents.registry import make_agent
from agents.training.alphazero import AlphaZeroLearner
from agents.training.checkpoints import CHECKPOINT, Headway, load_checkpoint
from agents.training.config import (
    RUN,
    SELF,
    AlphaZeroConfig,
    DistillConfig,
    PpoConfig,
    RunConfig,
    read_config,
    write_config,
)
from agents.training.distill import DistillLearner, dataset_examples
from agents.training.learner import Learner, derived_seed
from agents.training.loop import Loop
from agents.training.ppo import PpoLearner
from agents.training.teacher import teacher_examples
from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, Progress, ignore, timed
from othello_env._runtime.runs import exclusive_folder
from othello_env.errors import InputError, excerpt
from othello_env.game.squares import require_same_size

_LIBRARIES = 5  # the purpose of the seed of torch's and NumPy's global generators


def train(
    config: RunConfig,
    out: str | Path,
    *,
    progress: Progress = ignore,
    note: Note = ignore,
) -> dict[str, Any]:
    """Train into the folder `out`, going on from its checkpoint, and return a summary.

    Ctrl-C saves and then raises `KeyboardInterrupt`.
    """
    folder = Path(out)
    # Whatever can be refused is refused before the folder is touched.
    device = _device(config.device)
    _require_same_run(folder, config)
    begun = (folder / CHECKPOINT).exists()
    start = _starting_model(config.init, config.size) if config.init and not begun else None
    if start and start.value_meaning != config.value_meaning:
        note(
            f"{config.init}'s value is the {start.value_meaning}, "
            f"and must now learn the {config.value_meaning}."
        )
    architecture = config.architecture(start.architecture if start else None) if not begun else None
    opponents = config.opponents if isinstance(config, PpoConfig) else ()
    for spec in {*config.ladder, *(spec for spec in opponents if spec != SELF)}:
        make_agent(spec, size=config.size).close()
    sources = dataset_examples(config) if isinstance(config, DistillConfig) else []
    workers = (config.workers, config.cluster) if isinstance(config, AlphaZeroConfig) else (1, None)

    with open_pool(*workers) as pool, exclusive_folder(folder, RUN.manifest):
        _require_same_run(folder, config)
        checkpoint = load_checkpoint(folder)
        if checkpoint:
            architecture = checkpoint.architecture
            require_same_size(str(folder / CHECKPOINT), architecture.size, "the run", config.size)
            note(f"Resuming {folder} after {checkpoint.headway.steps:,} steps.")
        elif (folder / DESCRIPTION).exists() or architecture is None:
            raise InputError(
                f"{folder} holds a model but no {CHECKPOINT}, so it cannot be resumed. "
                f"To go on from that model, give {folder} as init to a run in a new folder."
            )
        headway = checkpoint.headway if checkpoint else Headway()
        write_config(folder, config)
        threads = config.threads or (None if architecture.kind == "cnn" else 1)
        with _torch_set_up(threads, derived_seed(config.seed, _LIBRARIES, headway.steps)):
            learner: Learner
            if isinstance(config, PpoConfig):
                learner = PpoLearner(config, architecture, device)
            elif isinstance(config, AlphaZeroConfig):
                learner = AlphaZeroLearner(config, architecture, device, pool)
            else:
                assert isinstance(config, DistillConfig)
                if config.teacher_games:
                    with timed(headway.totals, "label_"):
                        sources.append(teacher_examples(config, folder / "examples", progress))
                learner = DistillLearner(config, architecture, device, sources)
            with contextlib.closing(learner):
                if checkpoint:
                    checkpoint.restore(learner)
                else:
                    if start:
                        learner.network.load(start.tensors)
                    learner.resume(0, {})
                return Loop(config, folder, learner, headway).run(progress, note)


def _starting_model(name: str, size: int) -> Model:
    """A model of the user's own comes before a shipped one of the same name."""
    return load_model(Path(name) if Path(name, DESCRIPTION).exists() else model_path(name, size))


def _require_same_run(folder: Path, config: RunConfig) -> None:
    path = folder / RUN.manifest
    if path.is_file() and (method := read_config(path)[0]) != config.METHOD:
        raise InputError(f"{folder} holds a run of {excerpt(method)}; choose another folder")
    RUN.reopen(folder, asdict(config), config, adjustable=config.ADJUSTABLE)


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"device {excerpt(name)} cannot be used ({cause}); try cpu") from None
    return torch.device(name)


@contextlib.contextmanager
def _torch_set_up(threads: int | None, seed: int) -> Iterator[None]:
    """Set the process-wide state that training relies on, and put it back afterwards."""
    threads_before, numpy_state = torch.get_num_threads(), np.random.get_state()
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        np.random.seed(seed % 2**32)  # Stable-Baselines3 shuffles with it
        torch.set_num_threads(threads or threads_before)
        torch.set_flush_denormal(True)  # an idle weight's moments decay into slow arithmetic
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads_before)
            np.random.set_state(numpy_state)
