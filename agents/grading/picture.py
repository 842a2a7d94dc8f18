"""The picture of agents' losses by stage."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from agents.grading.metrics import STAGES, Report
from othello_env._runtime.files import atomic_path

_LONGEST_NAME = 40
_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,  # a name may hold a dollar sign
    "text.usetex": False,
}
_EXACT = {"color": "#1f4e79", "label": "Exact, with its 95% interval"}
_ESTIMATED = {"color": "#777777", "markerfacecolor": "white", "label": "Estimated by a search"}


def draw_loss_by_stage(reports: Mapping[str, Report], stem: Path) -> None:
    """Save a PNG and a PDF, with a row for each agent and a panel for each stage."""
    panels = _panels(list(reports.values()))
    are_tactics = any("found_rate" in report for report in reports.values())
    key, ends = ("found_rate", "found") if are_tactics else ("mean_disc_loss", "disc_loss")
    with rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(7, 1.2 + 0.19 * len(reports)), layout="constrained")
        (axes,) = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)
        legend = {}
        for plot, (title, rows) in zip(axes, panels.items(), strict=True):
            for height, row in rows.items():
                style: dict[str, Any] = _EXACT if row["exact"] else _ESTIMATED
                if row["exact"]:
                    interval = row[f"{ends}_low"], row[f"{ends}_high"]
                    plot.plot(interval, [height, height], color=style["color"], linewidth=1)
                (legend[style["label"]],) = plot.plot(
                    row[key], height, "o", markersize=3.5, clip_on=False, **style
                )
            plot.set_title(title)
            plot.grid(color="#e6e6e6", linewidth=0.5)
            plot.tick_params(axis="y", length=0)
        axes[0].set_yticks(range(len(reports)), [_shortened(name) for name in reports])
        axes[0].set(xlim=(0, None), ylim=(len(reports) - 0.5, -0.5))
        label = "Share of tactics found" if are_tactics else "Discs lost per move"
        figure.supxlabel(label, fontsize=8)
        figure.legend(handles=legend.values(), loc="outside upper right", ncols=2, frameon=False)
        for suffix in ("png", "pdf"):
            with atomic_path(stem.with_suffix(f".{suffix}")) as scratch:
                figure.savefig(scratch, format=suffix, dpi=300)


def _panels(reports: list[Report]) -> dict[str, dict[int, Report]]:
    """By each panel's title, the figures of the agents that have any there, by their number."""
    panels = {}
    for stage in STAGES:
        for is_exact in (False, True):
            rows = {}
            for number, report in enumerate(reports):
                part = report if is_exact else report.get("estimated", {})
                row = part.get("by_stage", {}).get(stage)
                if row and row["exact"] == is_exact:
                    rows[number] = row
            if rows:
                empties = [each for row in rows.values() for each in row["empties"]]
                panels[f"{stage.capitalize()}\n{max(empties)}\u2013{min(empties)} empties"] = rows
    return panels


def _shortened(name: str) -> str:
    """Checkpoints' names differ at their ends."""
    name = name.encode(errors="replace").decode()
    return name if len(name) <= _LONGEST_NAME else f"{name[:12]}\u2026{name[13 - _LONGEST_NAME :]}"
