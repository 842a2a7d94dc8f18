"""The training loop: advance, measure, save."""

import contextlib
import math
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from agents.arena.study import STUDY_AGENTS
from agents.networks.files import Model, save_model
from agents.players.policy import PolicyPlayer
from agents.training.checkpoints import Headway, save_checkpoint
from agents.training.config import RunConfig
from agents.training.learner import Learner
from agents.training.logs import SCORE, Logs
from agents.training.monitor import as_columns, grades, match_scores
from othello_env._runtime.progress import Note, Progress, Stopwatch
from othello_env._runtime.threads import deferred_interrupt
from othello_env.errors import RunError

SECONDS_BETWEEN_CHECKPOINTS = 15
_REPORTED_TIMES = ("seconds", "learn_seconds", "label_seconds")  # the logs have the rest


class Loop:
    """One sitting of a run."""

    def __init__(self, config: RunConfig, folder: Path, learner: Learner, headway: Headway) -> None:
        self._config, self._folder, self._learner, self._headway = config, folder, learner, headway
        self._watch = Stopwatch(headway.totals)
        self._recent: list[Mapping[str, float]] = []

    def run(self, progress: Progress, note: Note) -> dict[str, Any]:
        """Train until the run's end or Ctrl-C, and return the summary."""
        headway = self._headway
        if self._fraction() >= 1:
            note("The run has finished. More steps or minutes make it go on.")
        with contextlib.closing(Logs(self._folder, headway.steps, self._config)) as logs:
            with deferred_interrupt(note) as interrupted:
                if not headway.history:
                    self._report(logs)
                saved = time.monotonic()
                while self._fraction() < 1 and not interrupted.is_set():
                    stage = self._stage()
                    self._advance(logs)
                    if self._stage() > stage and not interrupted.is_set():
                        self._report(logs)
                    elif time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS:
                        self._save()
                        saved = time.monotonic()
                    lost = headway.history[-1]["discs_lost"]
                    progress(self._fraction(), f"{headway.steps:,} steps, {lost:.2f} discs lost")
                self._save()
            if interrupted.is_set():
                note(f"Saved after {headway.steps:,} steps. The same command resumes the run.")
                raise KeyboardInterrupt
            if headway.history[-1]["steps"] != headway.steps:
                self._report(logs)
            logs.rewrite(headway.history)
        return self._summary()

    def _fraction(self) -> float:
        """The share of the run that is done."""
        steps, minutes = self._config.steps or math.inf, self._config.minutes or math.inf
        seconds = self._headway.totals.get("learn_seconds", 0.0)
        return min(max(self._headway.steps / steps, seconds / 60 / minutes), 1.0)

    def _stage(self) -> int:
        return math.floor(self._fraction() * self._config.reports)

    def _advance(self, logs: Logs) -> None:
        headway, watch = self._headway, Stopwatch(self._headway.totals, "learn_")
        rate = self._config.learning_rate * (1 - self._fraction())
        steps, figures = self._learner.advance(rate)
        if not all(weight.isfinite().all() for weight in self._learner.network.parameters()):
            raise RunError(
                f"training diverged after {headway.steps:,} steps; the last checkpoint is intact. "
                "Try a lower learning_rate."
            )
        headway.steps += steps
        averaged = {"learning_rate": rate}
        for name, value in figures.items():
            if name.endswith("_seconds"):
                headway.totals[name] = headway.totals.get(name, 0.0) + value
            elif math.isfinite(value):
                averaged[name] = value
        self._recent.append(averaged)
        logs.record(headway.steps, "train", averaged)
        watch.lap()

    def _report(self, logs: Logs) -> None:
        """Add a point to the learning curve."""
        headway, player = self._headway, self._player()
        scores = match_scores(player, self._config.ladder, self._config.games)
        figures = {SCORE + spec: score for spec, score in scores.items()}
        figures |= as_columns(grades(player))
        logs.record(headway.steps, "endgame" if self._config.size == 8 else "game", figures)
        for name in dict.fromkeys(name for each in self._recent for name in each):
            figures[name] = float(np.mean([each[name] for each in self._recent if name in each]))
        self._recent.clear()
        self._watch.lap()
        headway.history.append({"steps": headway.steps, **headway.totals, **figures})
        self._save()
        logs.rewrite(headway.history)

    def _player(self) -> PolicyPlayer:
        return PolicyPlayer.of(self._learner.network.frozen(), self._config.value_meaning)

    def _save(self) -> None:
        self._watch.lap()
        network, headway = self._learner.network, self._headway
        save_checkpoint(self._folder, self._learner, headway)
        training = {"method": self._config.METHOD, "steps": headway.steps, **self._times()}
        training["settings"] = asdict(self._config)
        meaning = self._config.value_meaning
        save_model(self._folder, Model(network.architecture, network.tensors(), training, meaning))

    def _times(self) -> dict[str, float]:
        return {name: round(seconds, 2) for name, seconds in self._headway.totals.items()}

    def _summary(self) -> dict[str, Any]:
        network, last = self._learner.network, self._headway.history[-1]
        scores = {k.removeprefix(SCORE): v for k, v in last.items() if k.startswith(SCORE)}
        return {
            "method": self._config.METHOD,
            "folder": str(self._folder),
            "network": str(network.architecture),
            "seed": self._config.seed,
            "steps": self._headway.steps,
            **{name: value for name, value in self._times().items() if name in _REPORTED_TIMES},
            "games": self._config.games,
            "scores": scores | match_scores(self._player(), STUDY_AGENTS, self._config.games),
            "size": self._config.size,
            **grades(self._player()),
        }
