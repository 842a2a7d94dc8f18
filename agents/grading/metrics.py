"""Graded moves summed up as a report. No figure mixes exact scores with a search's estimates."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.grading.intervals import Clusters, difference_interval, loss_interval, rate_interval
from agents.grading.scoring import GradedMoves
from othello_env.game.boards import canonical_boards
from othello_env.game.squares import MOVE_TEXTS
from othello_env.game.streams import game_streams
from solvers.reviews import is_thrown

STAGES = ("opening", "midgame", "endgame")

Report = dict[str, Any]


class Comparison:
    """Agents' reports, and each one's paired difference from the first, whose moves are kept."""

    def __init__(self, games: int | None, worst: int = 0) -> None:
        self._games, self._worst = games, worst
        self._baseline: tuple[str, GradedMoves] | None = None
        self.reports: dict[str, Report] = {}
        self._differences: list[Report] = []

    def add(self, name: str, moves: GradedMoves, extra: Report) -> None:
        self.reports[name] = report_on(moves, self._games, self._worst) | extra
        if self._baseline is None:
            self._baseline = name, moves
        else:
            found = _difference(moves, self._baseline[1])
            self._differences.append({"agent": name, "baseline": self._baseline[0], **found})

    def as_json(self) -> Report:
        agents = [{"agent": name, **report} for name, report in self.reports.items()]
        return {"agents": agents, "differences": self._differences}


def report_on(moves: GradedMoves, games: int | None = None, worst: int = 0) -> Report:
    """The report on one agent. `games` is the number of its own games, if it played them."""
    is_exact, empties = moves.rows["exact"], moves.positions.empties
    exact, estimated = moves.where(is_exact), moves.where(~is_exact)
    report: Report = {"size": moves.size, **({"games": games} if games else {})}
    report |= _figures(moves, is_exact, games) | _intervals(exact, games)
    if moves.value_meaning is not None:
        report["value_meaning"] = moves.value_meaning
    # A stage or a number of empties gives its exact rows if it has any, and else its estimates.
    estimated_stages = _by_stage(estimated, games)
    stages = estimated_stages | _by_stage(exact, games)
    report["by_stage"] = {name: stages[name] for name in STAGES if name in stages}
    report["by_empties"] = {}
    for level in np.unique(empties).tolist():
        own = moves.where(empties == level)
        has_exact = own.rows["exact"].any()
        report["by_empties"][level] = _figures(own, own.rows["exact"] == has_exact, games)
    report["forced"] = int((exact.positions.masks.sum(axis=1) == 1).sum())
    report["solved"] = int(moves.rows["solved"].sum())
    if worst:
        report["worst"] = _worst_moves(exact, worst)
    if not is_exact.all():
        rest = report["estimated"] = _as_agreement(_figures(moves, ~is_exact, games))
        rest["by_stage"] = {name: _as_agreement(row) for name, row in estimated_stages.items()}
        if worst:
            rest["worst"] = _worst_moves(estimated, worst)
    return report


def _difference(moves: GradedMoves, baseline: GradedMoves) -> Report:
    """An agent's mean loss on the exact rows less a baseline's, paired by game."""
    name, most = ("found_rate", 1) if moves.are_tactics else ("mean_disc_loss", 2 * moves.size**2)
    pair = [each.where(each.rows["exact"]) for each in (moves, baseline)]
    if not all(len(each.rows) for each in pair):
        return {name: None, "low": None, "high": None}
    own, other = (_measures(each)[name] for each in pair)
    both = moves._replace(rows=np.concatenate([each.rows for each in pair]))
    found = difference_interval(own, other, _clusters(both), most)
    return {name: found.value, "low": found.low, "high": found.high}


def _measures(moves: GradedMoves) -> dict[str, NDArray[Any]]:
    """For each figure, what every move adds to it. NaN where a move does not count."""
    rows, best = moves.rows, moves.rows["best_score"].astype(np.float64)
    if moves.are_tactics:
        measures = {"found_rate": rows["found"]}
    else:
        measures = {
            "optimal_rate": (moves.losses == 0) & rows["legal"],
            "mean_disc_loss": moves.losses,
            "thrown_rate": is_thrown(best, rows["score"]),
        }
    if moves.value_meaning is not None and not moves.are_tactics:
        values, is_margin = rows["value"].astype(np.float64), moves.value_meaning == "margin"
        errors = values * moves.size**2 - best if is_margin else values - np.sign(best)
        measures["value_error"] = np.abs(errors)
        measures["value_sign_rate"] = np.where(best == 0, np.nan, np.sign(values) == np.sign(best))
    measures["legal_rate"] = rows["legal"]
    if not np.isnan(rows["unmasked_legal"]).all():
        measures["unmasked_legal_rate"] = rows["unmasked_legal"]
    return {name: values.astype(np.float64) for name, values in measures.items()}


def _figures(moves: GradedMoves, chosen: NDArray[np.bool_], games: int | None) -> Report:
    """The means over the chosen moves; None where there is nothing to average."""
    figures: Report = {"positions": int(chosen.sum())}
    for name, values in _measures(moves).items():
        known = values[chosen & ~np.isnan(values)]
        figures[name] = float(known.mean()) if known.size else None
    if games:
        lost = float(moves.losses[chosen].sum())
        figures["discs_lost_per_game"] = lost / games if chosen.any() else None
    return figures | {"exact": bool(chosen.any() and moves.rows["exact"][chosen].all())}


def _by_stage(moves: GradedMoves, games: int | None) -> dict[str, Report]:
    """The figures for each third of the game. The moves are all exact, or all estimated."""
    empties = moves.positions.empties
    thirds = np.maximum(0, 2 - 3 * (empties - 1) // (moves.size**2 - 4))
    stages = {}
    for third in np.unique(thirds).tolist():
        chosen = thirds == third
        row = {"empties": [int(empties[chosen].min()), int(empties[chosen].max())]}
        figures = _figures(moves, chosen, games)
        intervals = _intervals(moves.where(chosen), games) if figures["exact"] else {}
        stages[STAGES[third]] = row | figures | intervals
    return stages


def _as_agreement(figures: Report) -> Report:
    return {key.replace("optimal", "agreement"): value for key, value in figures.items()}


def _intervals(moves: GradedMoves, games: int | None) -> Report:
    names = ["found"] if moves.are_tactics else ["optimal", "disc_loss"]
    if games:
        names.append("discs_lost_per_game")
    if not len(moves.rows):
        return {f"{name}_{end}": None for name in names for end in ("low", "high")}
    measures, clusters, most = _measures(moves), _clusters(moves), 2.0 * moves.size**2
    found = [rate_interval(measures[f"{names[0]}_rate"], clusters)]
    if not moves.are_tactics:
        found.append(loss_interval(moves.losses, clusters, most))
    if games:
        totals = np.bincount(moves.rows["game"], moves.losses, games)
        # Games that were over before these moves lost nothing here, and form one more cluster.
        index = np.full(games, clusters.total)
        index[moves.rows["game"]] = clusters.labels
        count, longest = int(index.max()) + 1, int(np.bincount(moves.rows["game"]).max())
        found.append(loss_interval(totals, Clusters(index, count, count), most * longest))
    ends = {}
    for name, interval in zip(names, found, strict=True):
        ends[f"{name}_low"], ends[f"{name}_high"] = interval.low, interval.high
    return ends


def _clusters(moves: GradedMoves) -> Clusters:
    """One cluster for each game. Games with the same positions, under symmetry, share one."""
    boards = canonical_boards(moves.rows["board"].copy(), moves.size)
    hashes = game_streams(0, game_streams(0, boards[:, 0]) ^ boards[:, 1])
    numbers, games = np.unique(moves.rows["game"], return_inverse=True)
    game_hashes = np.zeros(len(numbers), np.uint64)
    np.add.at(game_hashes, games, hashes)
    distinct_games, cluster_of_game = np.unique(game_hashes, return_inverse=True)
    return Clusters(cluster_of_game[games], len(distinct_games), len(np.unique(hashes)))


def _worst_moves(moves: GradedMoves, count: int) -> list[Report]:
    order = np.argsort(-moves.losses, kind="stable")[:count]
    worst = moves.where(order[moves.losses[order] > 0])
    listed = []
    for row, position, loss in zip(worst.rows, worst.positions, worst.losses, strict=True):
        scores = {"score": row["score"], "best_score": row["best_score"], "loss": loss}
        listed.append(
            {
                "position": str(position),
                "move": MOVE_TEXTS[moves.size][row["move"]],
                **{key: as_discs(value, row["exact"]) for key, value in scores.items()},
                "legal": bool(row["legal"]),
                "exact": bool(row["exact"]),
            }
        )
    return listed


def as_discs(score: float, exact: bool) -> float:
    """A whole number if the score is exact, and else to two decimals."""
    return int(score) if exact else round(float(score), 2)
