"""How good a network is now. Nothing measured here reaches its training."""

import contextlib
import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agents.arena.openings import load_openings, of_rounds
from agents.arena.tally import round_points
from agents.players.policy import PolicyPlayer
from agents.training.teacher import labelled_games
from othello_env.envs.resolve import resolve_player
from othello_env.game.boards import empties_of
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_in_step
from othello_env.play.players import Player

PROBE_EMPTIES = (10, 12)
_PROBE_GAMES = 250
# Every run is measured on the same openings and endgames, so that curves can be compared.
_SEED = 2**63


def match_scores(network: PolicyPlayer, opponents: Sequence[str], games: int) -> dict[str, float]:
    """The share of the points against each opponent, in paired games from balanced openings."""
    return {spec: _points(network, spec, _openings(games // 2, network.size)) for spec in opponents}


@functools.cache
def _openings(count: int, size: int) -> Games:
    return of_rounds(load_openings("balanced", _SEED, count, size), range(count))


def _points(network: Player, spec: str, openings: Games) -> float:
    def as_black(black: Player, white: Player) -> NDArray[np.int8]:
        streams = game_streams(0, _SEED + np.arange(len(openings), dtype=np.uint64), 1)
        sides = (lambda turns, _: black.choose(turns)), (lambda turns, _: white.choose(turns))
        ends = play_in_step(openings, *sides, streams).ends
        return np.where(ends.black_to_move, ends.final_scores, -ends.final_scores)

    with contextlib.closing(resolve_player(spec)) as opponent:
        points = round_points(as_black(network, opponent), as_black(opponent, network))
    return float(points.mean() / 2)


class EndgameProbe:
    """About 750 solved positions with 10-12 empties."""

    def __init__(self, size: int) -> None:
        low, high = PROBE_EMPTIES
        examples = labelled_games(_PROBE_GAMES, depth=1, exact_at=high, seed=_SEED, size=size)
        self._examples = examples.rows(examples.exact & (empties_of(examples.boards, size) >= low))

    def measure(self, network: PolicyPlayer) -> dict[str, float]:
        """The discs lost a move against perfect play, and the share of moves that lose none."""
        scores = self._examples.move_scores.astype(np.float64)
        actions = network.logits(self._examples.boards).argmax(axis=1)
        losses = np.nanmax(scores, axis=1) - scores[np.arange(len(scores)), actions]
        return {"discs_lost": float(losses.mean()), "optimal_rate": float((losses == 0).mean())}
