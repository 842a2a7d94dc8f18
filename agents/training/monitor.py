"""How good a network is now. Nothing measured here reaches its training."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.openings import load_openings, of_rounds
from agents.arena.tally import round_points
from agents.grading.grader import grade
from agents.grading.suites import SHIPPED, load_suite
from agents.players.network import NetworkPlayer
from agents.training.teacher import labelled_games
from othello_env.envs.opponents import resolve_player
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.players import Player
from solvers.limits import Limit
from solvers.results import ScoredPositions

PROBE_EMPTIES = (10, 12)
ESTIMATED = "_estimated"  # ends the name of a column that rests on a search's estimates
_PROBE_GAMES = 250
_SUITES = {6: "six", 8: "eight"}
# Every run is measured on the same openings and endgames, so that curves can be compared.
_SEED = 2**63


def match_scores(network: NetworkPlayer, opponents: Sequence[str], games: int) -> dict[str, float]:
    """The share of the points against each opponent, in paired games from balanced openings."""
    (size,) = network.sizes
    return {spec: _score(network, spec, _openings(games // 2, size)) for spec in opponents}


@functools.cache
def _openings(count: int, size: int) -> Games:
    return of_rounds(load_openings("balanced", _SEED, count, size), range(count))


def _score(network: Player, spec: str, openings: Games) -> float:
    def black_margins(black: Player, white: Player) -> NDArray[np.int8]:
        streams = game_streams(0, _SEED + np.arange(len(openings), dtype=np.uint64), 1)
        return play_games(openings, black, white, streams=streams).black_scores

    with contextlib.closing(resolve_player(spec)) as opponent:
        points = round_points(black_margins(network, opponent), black_margins(opponent, network))
    return float(points.mean() / 2)


def grades(network: NetworkPlayer) -> dict[str, Any]:
    """`discs_lost` per move, `optimal_rate` and `by_stage`, with estimates kept as `grade` does.

    The first two are always exact: of the whole game on a small board, and on 8x8 of endgames.
    """
    (size,) = network.sizes
    whole = solved = grade(network, _whole_game_positions(size), workers=1)
    if size == 8:
        solved = grade(network, _solved_positions(8, *PROBE_EMPTIES, _PROBE_GAMES), workers=1)
    graded = {"discs_lost": solved["mean_disc_loss"], "optimal_rate": solved["optimal_rate"]}
    graded["by_stage"] = _by_stage(whole)
    if "estimated" in whole:
        graded["estimated"] = {"by_stage": _by_stage(whole["estimated"])}
    return graded


def as_columns(graded: Mapping[str, Any]) -> dict[str, float]:
    """Grades as the logs' columns, such as `opening/discs_lost_estimated`."""
    columns = {name: graded[name] for name in ("discs_lost", "optimal_rate")}
    estimated = graded["estimated"]["by_stage"] if "estimated" in graded else {}
    for stage, row in [*estimated.items(), *graded["by_stage"].items()]:
        mark = "" if row["exact"] else ESTIMATED
        columns |= {f"{stage}/{name}{mark}": row[name] for name in row if name != "exact"}
    return columns


def _by_stage(report: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    kept = ("thrown_rate", "value_error", "exact")
    return {
        stage: {"discs_lost": row["mean_disc_loss"]} | {name: row[name] for name in kept}
        for stage, row in report["by_stage"].items()
    }


@functools.cache
def _whole_game_positions(size: int) -> ScoredPositions:
    if size in _SUITES:
        return load_suite(SHIPPED[_SUITES[size]])
    return _solved_positions(size, 1, size * size - 4, _PROBE_GAMES)


@functools.cache
def _solved_positions(size: int, low: int, high: int, games: int) -> ScoredPositions:
    """The positions of some varied games that have from `low` to `high` empties."""
    scored = labelled_games(games, size, Limit(1, exact_at=high), _SEED)
    scored = scored[scored.exact & (scored.positions.empties >= low)]
    return ScoredPositions.from_move_scores(scored.positions, scored.move_scores, scored.exact)
