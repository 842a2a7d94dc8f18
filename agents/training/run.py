"""What every method needs round its loop: a folder, a schedule, checkpoints and measurements."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec import structs
from numba.core import event

from agents.arena.schedule import STUDY_AGENTS
from agents.networks.architecture import Architecture
from agents.networks.files import (
    DESCRIPTION,
    MARGIN,
    PRIOR_TEMPERATURE,
    Model,
    load_model,
    model_path,
    save_model,
)
from agents.networks.module import NetworkModule
from agents.players.network import NetworkPlayer
from agents.registry import make_agent
from agents.training.checkpoints import CHECKPOINT, TrainingState, load_checkpoint, save_checkpoint
from agents.training.logs import SCORE, Logs
from agents.training.monitor import as_columns, grades, match_scores
from agents.training.settings import ADJUSTABLE, CONFIG, Purpose, Settings
from othello_env._runtime.files import Tensors
from othello_env._runtime.progress import Note, Progress, Stopwatch
from othello_env._runtime.runs import Run, open_run
from othello_env._runtime.threads import deferred_interrupt
from othello_env.errors import InputError, RunError, excerpt
from othello_env.game.squares import require_same_size

# Margins guide a search well enough to try more moves, which loses up to 15% fewer discs.
_MARGIN_PRIOR_TEMPERATURE = 5.0
_SECONDS_BETWEEN_CHECKPOINTS = 15
_TIMES = ("seconds", "learn_seconds", "label_seconds")  # in the summary; the logs have the rest

_Measurements = tuple[dict[str, float], dict[str, Any]]  # scores by opponent, and grades


class TrainingRun:
    """A run in its folder, new or resumed. Each method uses it in this way:

        with run.open():
            memory = run.start(network, optimisers)
            while run.goes_on():
                ...  # train for about a second, at run.learning_rate
                run.record(steps, figures, memory)
            return run.finish()

    `memory` is what the method keeps in a checkpoint, such as a replay buffer. Nothing is written
    before `open`, so that bad input leaves no folder behind.
    """

    def __init__(
        self, folder: Path, settings: Settings, chosen: list[str], progress: Progress, note: Note
    ) -> None:
        self.folder, self.settings, self.progress = folder, settings, progress
        self._chosen, self._note = chosen, note
        self.device = _usable_device(settings.device)
        self.state = TrainingState()
        self._measurements: _Measurements | None = None  # of the last report in this process
        self._init: Model | None = None
        is_margin = settings.value_meaning == MARGIN
        self._prior_temperature = _MARGIN_PRIOR_TEMPERATURE if is_margin else PRIOR_TEMPERATURE
        if not (folder / CHECKPOINT).exists():  # or else the checkpoint has the network
            self._init = _starting_model(settings, note)
            self.architecture = _architecture(settings, self._init)
        for spec in settings.ladder:
            make_agent(spec, size=settings.size).close()

    @contextlib.contextmanager
    def open(self) -> Iterator[Run]:
        """Lock the folder, read its checkpoint, write its config and seed torch."""
        folder, settings, values = self.folder, self.settings, structs.asdict(self.settings)
        opened = open_run(folder, CONFIG, values, settings, adjustable=ADJUSTABLE, note=self._note)
        with opened as stored, contextlib.ExitStack() as self._closing:
            self._checkpoint = checkpoint = load_checkpoint(folder, settings.size)
            if checkpoint:
                self.architecture, self.state = checkpoint.architecture, checkpoint.state
                self._note(f"Resuming {folder} after {self.state.steps:,} steps.")
                with contextlib.suppress(InputError):  # a damaged model is written again
                    self._prior_temperature = load_model(folder).prior_temperature
            elif (folder / DESCRIPTION).exists():
                raise InputError(
                    f"{folder} holds a model but no {CHECKPOINT}, so it cannot be resumed. "
                    f"To go on from that model, give {folder} as init to a run in a new folder."
                )
            stored.save(
                version=CONFIG.version, method=settings.METHOD, settings=values, chosen=self._chosen
            )
            # Only the CNN gains much from more threads, and on a busy machine they stall.
            threads = settings.threads or (None if self.architecture.kind == "cnn" else 1)
            seed = settings.seed_for(Purpose.LIBRARIES, self.state.steps)
            with _torch_settings(self.device, threads, seed):
                yield stored

    def start(self, network: NetworkModule, optimisers: Sequence[torch.optim.Optimizer]) -> Tensors:
        """Load the checkpoint or the starting model into these, and return the saved memory."""
        self._network, self._optimisers = network, optimisers
        self._memory: Tensors = {}
        if self._checkpoint:
            self._memory = self._checkpoint.restore(network, optimisers)
        elif self._init:
            network.load(self._init.tensors)
        if self._share_done() >= 1:
            self._note("The run has finished. More steps or minutes make it go on.")
        self._logs = Logs(self.folder, self.state.steps, self.settings)
        self._closing.callback(self._logs.close)
        self._interrupted = self._closing.enter_context(deferred_interrupt(self._note))
        self._compiling = event.TimingListener()
        self._closing.enter_context(event.install_listener("numba:compiler_lock", self._compiling))
        self._figures: list[Mapping[str, float]] = []  # of the updates since the last report
        self._watch, self._saved_at = Stopwatch(self.state.totals), time.monotonic()
        if not self.state.history:
            self._report()
        return self._memory

    def goes_on(self) -> bool:
        """Whether to make another update, which is timed from now."""
        self._update_watch = Stopwatch(self.state.totals, "learn_", self._learning_clock)
        return self._share_done() < 1 and not self._interrupted.is_set()

    @property
    def learning_rate(self) -> float:
        """It falls to zero in a straight line."""
        return self.settings.learning_rate * (1 - self._share_done())

    def record(self, steps: int, figures: Mapping[str, float], memory: Tensors) -> None:
        """Count and log an update. Measure the network or save it, if that is due."""
        state, reports = self.state, self.settings.reports
        if not all(weight.isfinite().all() for weight in self._network.parameters()):
            raise RunError(
                f"training diverged after {state.steps:,} steps; the last checkpoint is intact. "
                "Try a lower learning_rate, in a new folder."
            )
        finite = {name: value for name, value in figures.items() if math.isfinite(value)}
        self._figures.append({"learning_rate": self.learning_rate, **finite})
        reports_before = math.floor(self._share_done() * reports)
        state.steps += steps
        self._memory = memory
        self._logs.record(state.steps, "train", self._figures[-1])
        self._update_watch.lap()
        is_report_due = math.floor(self._share_done() * reports) > reports_before
        if is_report_due and not self._interrupted.is_set():
            self._report()
        elif time.monotonic() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
            self._save()
        lost = state.history[-1]["discs_lost"]
        self.progress(self._share_done(), f"{state.steps:,} steps, {lost:.2f} discs lost")

    def finish(self) -> dict[str, Any]:
        """Save the run and return its summary, or raise `KeyboardInterrupt` after a Ctrl-C."""
        state, settings = self.state, self.settings
        self._save()
        if self._interrupted.is_set():
            self._note(f"Saved after {state.steps:,} steps. The same command resumes the run.")
            raise KeyboardInterrupt
        if state.history[-1]["steps"] != state.steps:
            self._report()
        self._logs.rewrite(state.history)
        self._closing.close()  # from here Ctrl-C stops at once
        scores, graded = self._measurements or self._measure()
        return {
            "method": settings.METHOD,
            "folder": str(self.folder),
            "network": str(self.architecture),
            "seed": settings.seed,
            "steps": state.steps,
            **{name: round(state.totals[name], 2) for name in _TIMES if name in state.totals},
            "games": settings.games // 2 * 2,  # they are played in pairs
            "scores": scores | match_scores(self._player(), STUDY_AGENTS, settings.games),
            "size": settings.size,
            **graded,
        }

    def _learning_clock(self) -> float:
        """Seconds that stand still while kernels compile, so that a first run learns as much."""
        return time.perf_counter() - (self._compiling.duration if self._compiling.done else 0.0)

    def _share_done(self) -> float:
        steps, minutes = self.settings.steps or math.inf, self.settings.minutes or math.inf
        seconds = self.state.totals.get("learn_seconds", 0.0)
        return min(max(self.state.steps / steps, seconds / 60 / minutes), 1.0)

    def _report(self) -> None:
        """Add a point to the learning curve."""
        state, settings = self.state, self.settings
        self._measurements = scores, graded = self._measure()
        row = {SCORE + spec: score for spec, score in scores.items()} | as_columns(graded)
        self._logs.record(state.steps, "endgame" if settings.size == 8 else "game", row)
        for name in dict.fromkeys(name for update in self._figures for name in update):
            row[name] = float(np.mean([update[name] for update in self._figures if name in update]))
        self._figures.clear()
        self._watch.lap()
        state.history.append({"steps": state.steps, **state.totals, **row})
        self._save()
        self._logs.rewrite(state.history)

    def _measure(self) -> _Measurements:
        player = self._player()
        return match_scores(player, self.settings.ladder, self.settings.games), grades(player)

    def _player(self) -> NetworkPlayer:
        return NetworkPlayer([self._network.frozen()], self.settings.value_meaning)

    def _save(self) -> None:
        self._watch.lap()
        save_checkpoint(self.folder, self._network, self._optimisers, self._memory, self.state)
        training = {
            "method": self.settings.METHOD,
            "steps": self.state.steps,
            **{name: round(seconds, 2) for name, seconds in self.state.totals.items()},
            "settings": structs.asdict(self.settings),
        }
        tensors = self._network.tensors()
        meaning, temperature = self.settings.value_meaning, self._prior_temperature
        save_model(self.folder, Model(self.architecture, tensors, training, meaning, temperature))
        self._saved_at = time.monotonic()


def _starting_model(settings: Settings, note: Note) -> Model | None:
    """The model that `init` names. The user's own comes before a shipped one of the same name."""
    if settings.init is None:
        return None
    is_own = Path(settings.init, DESCRIPTION).exists()
    model = load_model(Path(settings.init) if is_own else model_path(settings.init, settings.size))
    if model.value_meaning != settings.value_meaning:
        note(
            f"{settings.init}'s value is the {model.value_meaning}, "
            f"and must now learn the {settings.value_meaning}."
        )
    return model


def _architecture(settings: Settings, init: Model | None) -> Architecture:
    """The network that the settings ask for. It must be the starting model's, if there is one."""
    if init is None:
        kind = settings.network or settings.DEFAULT_NETWORK
        features = True if settings.features is None else settings.features
        return Architecture.sized(kind, settings.width, settings.depth, features, settings.size)
    require_same_size(str(settings.init), init.architecture.size, "the run", settings.size)
    asked = {"kind": settings.network, "width": settings.width, "depth": settings.depth}
    for name, value in (asked | {"features": settings.features}).items():
        if value is not None and value != getattr(init.architecture, name):
            raise InputError(
                f"{settings.init} is a {init.architecture}, which does not have {name} {value}. "
                "Leave out the network's settings to continue it, or start without it."
            )
    return init.architecture


def _usable_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"device {excerpt(name)} cannot be used ({cause}); try cpu") from None
    return torch.device(name)


@contextlib.contextmanager
def _torch_settings(device: torch.device, threads: int | None, seed: int) -> Iterator[None]:
    """Set the process-wide state that training relies on, and put it back afterwards."""
    threads_before, numpy_state = torch.get_num_threads(), np.random.get_state()
    # Left to itself, fork_rng starts every GPU, and torch.manual_seed seeds them all.
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type=device.type):
        if is_cpu:
            torch.default_generator.manual_seed(seed)
        else:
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
