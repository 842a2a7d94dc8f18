"""How good a network is now. Nothing measured here reaches its training."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from agents.arena.plan import Tournament
from agents.arena.tournament import run_tournament
from agents.players.policy import PolicyPlayer
from agents.training.teacher import labelled_games
from othello_env.game.boards import Boards, empties_of

PROBE_EMPTIES = (10, 12)
_PROBE_GAMES = 250
# Every run is measured on the same openings and endgames, so that curves can be compared.
_SEED = 2**63

Logits = Callable[[Boards], NDArray[np.float32]]


def match_scores(logits: Logits, opponents: Sequence[str], games: int) -> dict[str, float]:
    """The share of the points against each opponent, in paired games from balanced openings."""
    specs = list(dict.fromkeys(opponents))
    if not specs:
        return {}
    agents = {"learner": PolicyPlayer(logits)} | {f"rung{i}": spec for i, spec in enumerate(specs)}
    tournament = Tournament(agents, games // 2, "balanced", gauntlet=True)
    matches = run_tournament(tournament, workers=1).matches
    return {spec: match.score for spec, match in zip(specs, matches, strict=True)}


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
