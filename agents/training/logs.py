"""A run's history as CSV, as TensorBoard events and as a picture."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from torch.utils.tensorboard import SummaryWriter

from agents.training.monitor import PROBE_EMPTIES
from othello_env.storage import atomic_path

SCORE = "score/"  # the prefix of a ladder opponent's column

History = Sequence[Mapping[str, float]]


class Logs:
    """The logs of a run that goes on from `steps`. What a killed run logged later is dropped."""

    def __init__(self, folder: Path, steps: int) -> None:
        self._folder = folder
        self._events = SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1)

    def record(self, steps: int, section: str, figures: Mapping[str, float]) -> None:
        """Send figures to TensorBoard."""
        for name, value in figures.items():
            self._events.add_scalar(name if "/" in name else f"{section}/{name}", value, steps)

    def rewrite(self, history: History) -> None:
        """Write `progress.csv` and `curve.png` anew."""
        self._events.flush()
        columns = list(dict.fromkeys(name for row in history for name in row))
        with (
            atomic_path(self._folder / "progress.csv") as scratch,
            scratch.open("w", newline="", encoding="utf-8") as file,
        ):
            writer = csv.DictWriter(file, columns)
            writer.writeheader()
            writer.writerows(history)
        with atomic_path(self._folder / "curve.png") as scratch:
            learning_curve(history).savefig(scratch, format="png", dpi=100)

    def close(self) -> None:
        """Flush the events."""
        self._events.close()


def learning_curve(history: History) -> Figure:
    """The score against each opponent, and the discs lost a move, over the steps."""
    figure = Figure(figsize=(10, 3.8))
    figure.subplots_adjust(left=0.06, right=0.98, bottom=0.13, top=0.91, wspace=0.15)
    scores, losses = figure.subplots(1, 2)
    names = dict.fromkeys(name for row in history for name in row if name.startswith(SCORE))
    for name in [*names, "discs_lost"]:
        points = [(row["steps"], row[name]) for row in history if name in row]
        axes = losses if name == "discs_lost" else scores
        label = " " + name.removeprefix(SCORE).replace("$", r"\$")  # never mathematics, or hidden
        axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=label)
    scores.set(title="Score against the ladder", ylim=(0, 1.02))
    scores.yaxis.set_major_formatter(PercentFormatter(1))
    if names:
        scores.legend(fontsize="small")
    losses.set(title="Discs lost a move at {}-{} empties".format(*PROBE_EMPTIES), ylim=(0, None))
    for axes in (scores, losses):
        axes.set_xlabel("Steps")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.3)
    return figure
