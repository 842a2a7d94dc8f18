"""What a user asks of a tournament. Pickles name this module."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agents.arena.sprt import Sprt


@dataclass(frozen=True)
class Tournament:
    """The settings of a tournament; `run_tournament` plays it.

    Args:
        agents: Specs or tables of weights, or a mapping from labels to those, to agents or to
            your own players. With none, the published study is played. A lone agent is rated on
            the ladder.
        games: For each ordered pair: 10,000 in the study, else 100. Under `sprt`, the most.
        openings: `none`, `balanced` or a file; `none` in the study, else `balanced`.
        seed: Fixes the order of the openings and every random choice.
        gauntlet: The first agent plays all the others, who do not meet.
        neighbors: Agents meet only if they are at most this far apart in `agents`.
        adjudicate: End each game with its exact score at this many empty squares; 0 is off.
        move_limit: The seconds after which an agent forfeits a game.
        sprt: Stop a match of two agents once this test ends.
        anchor: The agent that is rated 0, in place of the mean.
        size: The squares along a side of the board: 4, 6 or 8.
        clock: Each side's time for a game: seconds, `(seconds, increment)` or text such as `60+1`.
    """

    agents: Sequence[Any] | Mapping[str, Any] = ()
    games: int | None = None
    openings: str | Path | None = None
    seed: int = 0
    gauntlet: bool = False
    neighbors: int | None = None
    adjudicate: int = 0
    move_limit: float | None = None
    sprt: Sprt | None = None
    anchor: str | None = None
    size: int = 8
    clock: str | float | tuple[float, float] | None = None
