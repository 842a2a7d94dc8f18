"""Noticing a caller who ignores the masks."""

import warnings
from dataclasses import dataclass

# The episodes that it takes to tell: as many as `evaluate_policy` plays. Env checkers play about
# that many with `action_space.sample()` on purpose, so a caller who samples gets more.
FEW, MANY = 10, 30
_NEARLY_ALL = 0.9
_ADVICE = (
    "Nearly every episode of Othello-v0 ends on an illegal move, which loses the game. Either use "
    "the action masks (MaskablePPO, with sb3_contrib's MaskableEvalCallback and evaluate_policy, "
    "and predict(action_masks=...)), or make the env with illegal='replace'."
)


@dataclass
class ForfeitWatch:
    """Counts episodes in stretches, each of which begins with a forfeit, and warns once."""

    ended: int = 0
    forfeited: int = 0
    warned: bool = False

    def add(self, ended: int, forfeited: int, stretch: int) -> None:
        self.ended += ended
        self.forfeited += forfeited
        if self.ended >= stretch:
            is_careless = self.forfeited >= _NEARLY_ALL * self.ended
            self.ended = self.forfeited = 0
            if is_careless and not self.warned:
                self.warned = True
                warnings.warn(_ADVICE, stacklevel=1)  # one place, so that many envs warn once
