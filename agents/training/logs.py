"""A run's history as CSV, as TensorBoard events and as a picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FixedLocator, PercentFormatter
from torch.utils.tensorboard import SummaryWriter

from agents.grading.metrics import STAGES
from agents.networks.files import MARGIN
from agents.training.monitor import ESTIMATED, PROBE_EMPTIES
from agents.training.settings import Settings
from othello_env._runtime.files import atomic_path, open_csv

SCORE = "score/"  # the prefix of an opponent's column

History = Sequence[Mapping[str, float]]


class Logs:
    """The logs of a run that goes on from `steps`. What a killed run logged later is dropped."""

    def __init__(self, folder: Path, steps: int, settings: Settings) -> None:
        self._folder, self._settings = folder, settings
        self._events = SummaryWriter(str(folder / "tensorboard"), purge_step=steps + 1)

    def record(self, steps: int, section: str, figures: Mapping[str, float]) -> None:
        """Send figures to TensorBoard."""
        for name, value in figures.items():
            self._events.add_scalar(name if "/" in name else f"{section}/{name}", value, steps)

    def rewrite(self, history: History) -> None:
        """Write `progress.csv` and `curve.png` anew."""
        self._events.flush()
        columns = list(dict.fromkeys(name for row in history for name in row))
        with open_csv(self._folder / "progress.csv") as writer:
            writer.writerow(columns)
            writer.writerows([row.get(name, "") for name in columns] for row in history)
        with atomic_path(self._folder / "curve.png") as scratch:
            learning_curve(history, self._settings).savefig(scratch, format="png", dpi=100)

    def close(self) -> None:
        """Flush the events."""
        self._events.close()


def learning_curve(history: History, settings: Settings) -> Figure:
    """The score against each opponent, the discs lost per move, and the value's error."""
    opponents = dict.fromkeys(name for row in history for name in row if name.startswith(SCORE))
    panels = 3 if opponents else 2
    figure = Figure(figsize=(4.3 * panels, 3.8))
    figure.subplots_adjust(left=0.05, right=0.99, bottom=0.13, top=0.91, wspace=0.15)
    losses, errors = figure.subplots(1, panels)[-2:]

    def draw(axes: Axes, column: str, label: str, **style: Any) -> None:
        if points := [(row["steps"], row[column]) for row in history if column in row]:
            axes.plot(*zip(*points, strict=True), marker="o", markersize=3, label=label, **style)

    if opponents:
        scores = figure.axes[0]
        for name in opponents:
            # Matplotlib reads $ as mathematics, and hides a label that begins with _.
            draw(scores, name, " " + name.removeprefix(SCORE).replace("$", r"\$"))
        scores.set(title="Score against each opponent", ylim=(0, 1.02))
        scores.yaxis.set_major_formatter(PercentFormatter(1))
    for axes, measure in ((losses, "discs_lost"), (errors, "value_error")):
        for number, stage in enumerate(STAGES):
            column, colour = f"{stage}/{measure}", f"C{number}"
            draw(axes, column, stage, color=colour)
            draw(axes, column + ESTIMATED, f"{stage}, estimated", color=colour, linestyle="--")
    overall = "{}-{} empties".format(*PROBE_EMPTIES) if settings.size == 8 else "whole game"
    draw(losses, "discs_lost", overall, color="black")
    for axes in (losses, errors):
        # Logarithmic above 1, or the untrained network's point would flatten all the others.
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)
        axes.yaxis.set_major_locator(FixedLocator([0, 0.5, 1, 2, 3, 5, 10, 20, 50]))
        axes.yaxis.set_major_formatter("{x:g}")
    losses.set(title="Discs lost per move", ylim=(0, None))
    unit = "in discs" if settings.value_meaning == MARGIN else "of the outcome"
    errors.set(title=f"The value's mean error, {unit}", ylim=(0, None))
    for axes in figure.axes:
        if axes.lines:
            axes.legend(fontsize="small")
        axes.set_xlabel("Steps")
        axes.locator_params(axis="x", nbins=5)
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.3)
    return figure
