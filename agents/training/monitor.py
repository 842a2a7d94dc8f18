"""How good a network is now. Nothing measured here reaches its training."""

import contextlib
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.openings import load_openings, of_rounds
from agents.arena.tally import round_points
from agents.grading.judge import Judge
from agents.grading.questions import Questions, from_suite
from agents.grading.scoresheet import Opinions, Scoresheet
from agents.grading.suites import shipped_suite
from agents.players.network import NetworkPlayer
from agents.training.teacher import labelled_games
from othello_env.envs.opponents import resolve_player
from othello_env.game.boards import as_boards
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.players import Player
from solvers.limits import Limit

PROBE_EMPTIES = (10, 12)
ESTIMATED = "_estimated"  # ends the name of a column that rests on a search's estimates
_PROBE_GAMES = 250
_SUITES = {6: "six", 8: "eight"}
_BY_STAGE = ("thrown_rate", "value_error", "exact")
# Every run is measured on the same openings and endgames, so that curves can be compared.
_SEED = 2**63


def match_scores(network: NetworkPlayer, opponents: Sequence[str], games: int) -> dict[str, float]:
    """The share of the points against each opponent, in paired games from balanced openings."""
    (size,) = network.sizes
    return {spec: _points(network, spec, _openings(games // 2, size)) for spec in opponents}


@functools.cache
def _openings(count: int, size: int) -> Games:
    return of_rounds(load_openings("balanced", _SEED, count, size), range(count))


def _points(network: Player, spec: str, openings: Games) -> float:
    def as_black(black: Player, white: Player) -> NDArray[np.int8]:
        streams = game_streams(0, _SEED + np.arange(len(openings), dtype=np.uint64), 1)
        return play_games(openings, black, white, streams=streams).black_scores

    with contextlib.closing(resolve_player(spec)) as opponent:
        points = round_points(as_black(network, opponent), as_black(opponent, network))
    return float(points.mean() / 2)


def grades(network: NetworkPlayer) -> dict[str, Any]:
    """`discs_lost` a move, `optimal_rate`, and `by_stage` over the whole game.

    The first two are always exact: of the whole game on a small board, and on 8x8 of endgames.
    """
    whole = solved = _graded(network, _whole_game(network.sizes[0]))
    if network.sizes[0] == 8:
        solved = _graded(network, [_solved_positions(8, *PROBE_EMPTIES, _PROBE_GAMES)])
    stages = {
        stage: {"discs_lost": row["mean_disc_loss"]} | {name: row[name] for name in _BY_STAGE}
        for stage, row in whole["by_stage"].items()
    }
    overall = {"discs_lost": solved["mean_disc_loss"], "optimal_rate": solved["optimal_rate"]}
    return overall | {"by_stage": stages}


def as_columns(graded: Mapping[str, Any]) -> dict[str, float]:
    """Grades as the logs' columns, such as `opening/discs_lost_estimated`."""
    columns = {name: graded[name] for name in ("discs_lost", "optimal_rate")}
    for stage, row in graded["by_stage"].items():
        mark = "" if row["exact"] else ESTIMATED
        columns |= {f"{stage}/{name}{mark}": row[name] for name in row if name != "exact"}
    return columns


def _graded(network: NetworkPlayer, batches: Iterable[Questions]) -> dict[str, Any]:
    (size,) = network.sizes
    sheet = Scoresheet(size, worst=0)
    for batch in batches:
        logits, values = network.predict(as_boards(batch.positions, size), size)
        answers = Judge().mark(batch, np.where(batch.positions.masks, logits, -np.inf).argmax(1))
        sheet.add(answers, Opinions(values, network.value_meaning))
    return sheet.report()


def _whole_game(size: int) -> Iterable[Questions]:
    if size in _SUITES:
        return from_suite(shipped_suite(_SUITES[size]), None, None)
    return [_solved_positions(size, 1, size * size - 4, _PROBE_GAMES)]


@functools.cache
def _solved_positions(size: int, low: int, high: int, games: int) -> Questions:
    """Those of some varied games, with from `low` to `high` empties."""
    scored = labelled_games(games, size, Limit(1, exact_at=high), _SEED)
    scored = scored[scored.exact & (scored.positions.empties >= low)]
    return Questions(
        0, scored.positions, scored.scores, scored.move_scores.astype(np.float32), ~scored.exact
    )
