"""A graded agent's answers, summed up as a report."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.grading.intervals import mean_loss, wilson
from agents.grading.judge import Answers
from othello_env.game.squares import MOVE_TEXTS
from solvers.reviews import is_thrown

STAGES = ("opening", "midgame", "endgame")
_LEVELS = 65


class Opinions(NamedTuple):
    """What a network's value head says of N positions."""

    values: NDArray[np.float32]  # (N,), in -1..1 for the mover
    meaning: str  # "margin", in discs over the board's squares, or "outcome"


def stage_of(empties: int, size: int) -> str:
    """The third of the game in which a position lies."""
    return STAGES[max(0, 2 - 3 * (empties - 1) // (size * size - 4))]


class Scoresheet:
    """Sums by empties, and the worst mistakes so far."""

    def __init__(self, size: int, worst: int, games: int | None = None) -> None:
        self.positions = 0
        self._size, self._games, self._kept = size, games, worst
        self._solved = self._forced = 0
        # The sums of the squared losses: of each move, and of each of the agent's own games.
        self._move_squares = self._game_squares = 0.0
        # For each measure and number of empties, its sum and how many positions have it.
        self._sums: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros((2, _LEVELS)))
        self._value_meaning: str | None = None
        self._worst: list[dict[str, Any]] = []

    def add(self, answers: Answers, opinions: Opinions | None = None) -> None:
        batch, best, reached = answers.questions, answers.best, answers.reached
        measures: dict[str, Any]
        if best is None or reached is None:
            assert batch.goal_moves is not None
            rows = np.arange(len(answers.actions))
            measures = {"found_rate": batch.goal_moves[rows, answers.actions] & answers.legal}
        else:
            losses = best - reached
            measures = {
                "optimal_rate": losses == 0,
                "mean_disc_loss": losses,
                "thrown_rate": is_thrown(best, reached),
                **({} if opinions is None else self._value_measures(opinions, best)),
            }
            self._move_squares += float((losses**2).sum())
            if batch.games is not None:
                by_game = np.bincount(batch.games - batch.first, losses)
                self._game_squares += float((by_game**2).sum())
            self._keep_worst(answers, best, reached)
        empties = batch.positions.empties
        for name, values in {
            **measures,
            "legal_rate": answers.legal,
            "exact": answers.exact,
        }.items():
            known = ~np.isnan(values)
            self._sums[name][0] += np.bincount(empties[known], values[known], _LEVELS)
            self._sums[name][1] += np.bincount(empties[known], minlength=_LEVELS)
        self.positions += len(empties)
        self._solved += answers.solved
        self._forced += int((batch.positions.masks.sum(axis=1) == 1).sum())

    def _value_measures(self, opinions: Opinions, best: Any) -> dict[str, Any]:
        values, self._value_meaning = opinions
        is_margin = opinions.meaning == "margin"
        errors = values * self._size**2 - best if is_margin else values - np.sign(best)
        agrees = np.where(best == 0, np.nan, np.sign(values) == np.sign(best))
        return {"value_error": np.abs(errors), "value_sign_rate": agrees}

    def _keep_worst(self, answers: Answers, best: Any, reached: Any) -> None:
        losses = best - reached
        for row in np.argsort(-losses, kind="stable")[: min(self._kept, np.count_nonzero(losses))]:
            exact = bool(answers.exact[row])
            scores = {"score": reached[row], "best_score": best[row], "loss": losses[row]}
            self._worst.append(
                {
                    "position": str(answers.questions.positions[row]),
                    "move": MOVE_TEXTS[self._size][answers.actions[row]],
                    **{key: int(x) if exact else round(float(x), 2) for key, x in scores.items()},
                    "legal": bool(answers.legal[row]),
                    "exact": exact,
                }
            )
        self._worst = sorted(self._worst, key=lambda mistake: -mistake["loss"])[: self._kept]

    def report(self) -> dict[str, Any]:
        levels = np.flatnonzero(self._sums["exact"][1]).tolist()
        stages = {name: [e for e in levels if stage_of(e, self._size) == name] for name in STAGES}
        return {
            "size": self._size,
            **({} if self._games is None else {"games": self._games}),
            **self._means(levels),
            **self._intervals(),
            **({"value_meaning": self._value_meaning} if self._value_meaning else {}),
            "by_stage": {
                name: {"empties": [own[0], own[-1]], **self._means(own)}
                for name, own in stages.items()
                if own
            },
            "by_empties": {level: self._means([level]) for level in levels},
            "forced": self._forced,
            "solved": self._solved,
            **({"worst": self._worst} if self._kept else {}),
        }

    def _means(self, levels: list[int]) -> dict[str, Any]:
        sums = {name: both[:, levels].sum(axis=1).tolist() for name, both in self._sums.items()}
        proved, count = sums.pop("exact")
        means = {name: total / known if known else None for name, (total, known) in sums.items()}
        if self._games is not None:
            means["discs_lost_per_game"] = sums["mean_disc_loss"][0] / self._games
        return {"positions": int(count), **means, "exact": proved == count}

    def _intervals(self) -> dict[str, float]:
        success = "found" if "found_rate" in self._sums else "optimal"
        rate = wilson(int(self._sums[f"{success}_rate"][0].sum()), self.positions)
        ends = {success: rate[1:]}
        if success == "optimal":
            lost = float(self._sums["mean_disc_loss"][0].sum())
            if self._games is None:
                ends["disc_loss"] = mean_loss(lost, self._move_squares, self.positions)[1:]
            else:  # games are independent, and their moves are not
                _, low, high = mean_loss(lost, self._game_squares, self._games)
                moves = self.positions / self._games
                ends |= {
                    "disc_loss": (low / moves, high / moves),
                    "discs_lost_per_game": (low, high),
                }
        return {
            f"{name}_{end}": value
            for name, pair in ends.items()
            for end, value in zip(("low", "high"), pair, strict=True)
        }
