"""A graded agent's answers, summed up as a report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.grading.intervals import mean_loss, wilson
from agents.grading.questions import Questions
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import Actions
from solvers.analysis.review import is_thrown


@dataclass(frozen=True)
class Answers:
    """The agent's actions and, outside tactics suites, their exact scores and the best ones."""

    questions: Questions
    actions: Actions  # outside tactics suites, the worst legal one stands in for an illegal one
    legal: NDArray[np.bool_]
    best: NDArray[np.int64] | None = None
    reached: NDArray[np.int64] | None = None
    solved: int = 0


class Scoresheet:
    """Sums by empties, and the worst mistakes so far."""

    def __init__(self, worst: int) -> None:
        self.positions = 0
        self._solved = self._forced = self._legal = self._squared_losses = 0
        self._counts = np.zeros(65, np.int64)
        self._sums: dict[str, NDArray[np.int64]] = {}
        self._kept = worst
        self._worst: list[dict[str, Any]] = []

    def add(self, answers: Answers) -> None:
        batch, best, reached = answers.questions, answers.best, answers.reached
        measures: dict[str, Any]
        if best is None or reached is None:
            assert batch.goal_moves is not None
            rows = np.arange(len(answers.actions))
            measures = {"found_rate": batch.goal_moves[rows, answers.actions] & answers.legal}
        else:
            measures = {
                "optimal_rate": reached == best,
                "mean_disc_loss": best - reached,
                "thrown_rate": is_thrown(best, reached),
            }
            self._squared_losses += int(((best - reached) ** 2).sum())
            self._keep_worst(answers, best, reached)
        empties = batch.positions.empties
        np.add.at(self._counts, empties, 1)
        for name, values in measures.items():
            np.add.at(self._sums.setdefault(name, np.zeros(65, np.int64)), empties, values)
        self.positions += len(empties)
        self._solved += answers.solved
        self._legal += int(answers.legal.sum())
        self._forced += int((batch.positions.masks.sum(axis=1) == 1).sum())

    def _keep_worst(self, answers: Answers, best: Any, reached: Any) -> None:
        losses = best - reached
        for row in np.argsort(-losses, kind="stable")[: min(self._kept, np.count_nonzero(losses))]:
            self._worst.append(
                {
                    "position": str(answers.questions.positions[row]),
                    "move": MOVE_TEXTS[8][answers.actions[row]],
                    "score": int(reached[row]),
                    "best_score": int(best[row]),
                    "loss": int(losses[row]),
                    "legal": bool(answers.legal[row]),
                }
            )
        self._worst = sorted(self._worst, key=lambda mistake: -mistake["loss"])[: self._kept]

    def report(self) -> dict[str, Any]:
        def means(levels: Any) -> dict[str, Any]:
            count = int(self._counts[levels].sum())
            rates = {name: int(sums[levels].sum()) / count for name, sums in self._sums.items()}
            return {"positions": count, **rates}

        levels = np.flatnonzero(self._counts).tolist()
        success = "found" if "found_rate" in self._sums else "optimal"
        interval = wilson(int(self._sums[f"{success}_rate"].sum()), self.positions)
        intervals = {f"{success}_low": interval.low, f"{success}_high": interval.high}
        if (losses := self._sums.get("mean_disc_loss")) is not None:
            interval = mean_loss(int(losses.sum()), self._squared_losses, self.positions)
            intervals |= {"disc_loss_low": interval.low, "disc_loss_high": interval.high}
        return {
            **means(levels),
            **intervals,
            "legal_rate": self._legal / self.positions,
            "by_empties": {level: means(level) for level in levels},
            "forced": self._forced,
            "solved": self._solved,
            **({"worst": self._worst} if self._kept else {}),
        }
