"""How good a network is now. Nothing measured here reaches its training."""

import contextlib
import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from agents.arena.openings import load_openings
from agents.training.teacher import labelled_games
from othello_env.envs.vector import OthelloVectorEnv
from othello_env.game.boards import Boards, empties_of
from othello_env.game.position import Position

PROBE_EMPTIES = (10, 12)
_PROBE_GAMES = 250
# Every run is measured on the same openings and endgames, so that curves can be compared.
_SEED = 2**63

Logits = Callable[[Boards], NDArray[np.float32]]


def match_scores(logits: Logits, opponents: Sequence[str], games: int) -> dict[str, float]:
    """The share of the points against each opponent, in paired games from balanced openings."""
    starts = _openings(games // 2)
    return {
        spec: float(np.mean([_points(logits, spec, side, starts) for side in ("black", "white")]))
        for spec in opponents
    }


@functools.cache
def _openings(count: int) -> list[Position]:
    openings = load_openings("balanced", _SEED, count).of_rounds(range(count))
    rows = zip(openings.boards.tolist(), openings.black_to_move, strict=True)
    starts = [Position(own, other, black) for (own, other), black in rows]
    # An episode cannot begin where the opponent's first move would end it.
    return [p for p in starts if not any(p.play(move).is_over for move in p.legal_moves())]


def _points(logits: Logits, opponent: str, color: str, starts: list[Position]) -> float:
    with contextlib.closing(OthelloVectorEnv(len(starts), opponent, color=color)) as envs:
        envs.reset(seed=_SEED, options={"position": starts})
        results, playing = np.zeros(len(starts)), np.ones(len(starts), np.bool_)
        while playing.any():
            actions = envs.sample_actions()  # for the envs that have begun another game
            actions[playing] = logits(envs.boards[playing]).argmax(axis=1)
            _, rewards, ended, _, _ = envs.step(actions)
            results += rewards * playing
            playing &= ~ended
    return float(results.mean() + 1) / 2


class EndgameProbe:
    """About 750 solved positions with 10-12 empties."""

    def __init__(self) -> None:
        low, high = PROBE_EMPTIES
        examples = labelled_games(_PROBE_GAMES, depth=1, exact_at=high, seed=_SEED)
        self._examples = examples.rows(examples.exact & (empties_of(examples.boards) >= low))

    def measure(self, logits: Logits) -> dict[str, float]:
        """The discs lost a move against perfect play, and the share of moves that lose none."""
        scores = self._examples.move_scores.astype(np.float64)
        actions = logits(self._examples.boards).argmax(axis=1)
        losses = np.nanmax(scores, axis=1) - scores[np.arange(len(scores)), actions]
        return {"discs_lost": float(losses.mean()), "optimal_rate": float((losses == 0).mean())}
