"""The customary names of the main openings of 8x8."""

import functools
from collections.abc import Iterable

from othello_env.formats.replay import STARTS, replay_written
from othello_env.game.position import Position

_ROSE = "f5 d6 c5 f4 e3 c6 d3 f6 e6 d7"
_TIGER = "f5 d6 c3 d3 c4"
_DIAGONAL = "f5 f6 e6 f4"

OPENINGS = {
    "Perpendicular": "f5 d6",
    "Tiger": _TIGER,
    "Aubrey": f"{_TIGER} b3",
    "Leader's Tiger": f"{_TIGER} f4 e6",
    "Brightwell": f"{_TIGER} f4 e3",
    "Stephenson": f"{_TIGER} f4 f6",
    "Comp'Oth": f"{_TIGER} f4 f6 f3",
    "Kung": f"{_TIGER} f4 f6 b4",
    "No-Kung": f"{_TIGER} f4 f6 g5",
    "Rose-Bill": f"{_TIGER} f4 c5 b3 c2",
    "Tamenori": f"{_TIGER} f4 c5 b3 c2 e6",
    "Cat": "f5 d6 c4 d3 c5",
    "Italian": "f5 d6 c4 d3 e6",
    "No-Cat": "f5 d6 c4 g5",
    "Swallow": "f5 d6 c4 g5 c6",
    "Horse": "f5 d6 c5 f4 d3",
    "Shaman": "f5 d6 c5 f4 e3 c6 f3",
    "Bhagat": "f5 d6 c5 f4 e3 c6 d7",
    "Inoue": "f5 d6 c5 f4 e3 c6 e6",
    "Iago": "f5 d6 c5 f4 e3 c6 e6 f6",
    "Ralle": "f5 d6 c5 f4 e3 c6 d3 f3",
    "Rose": _ROSE,
    "Greenberg": f"{_ROSE} e7",
    "Flat": f"{_ROSE} g4",
    "Rotating Flat": f"{_ROSE} g4 c4",
    "Rose-Birth": f"{_ROSE} g3 c4",
    "Brightstein": f"{_ROSE} g3 c4 g5 c3 b4 e2",
    "Diagonal": "f5 f6",
    "Wing": "f5 f6 d3 f4",
    "Semi-Wing": "f5 f6 c4 f4",
    "Buffalo": f"{_DIAGONAL} c3",
    "Hokuriku Buffalo": f"{_DIAGONAL} c3 c4",
    "Maruoka Buffalo": f"{_DIAGONAL} c3 d7 f3",
    "Tanida Buffalo": f"{_DIAGONAL} c3 d6 f3 c4 c5 b4",
    "Cow": f"{_DIAGONAL} e3",
    "Chimney": f"{_DIAGONAL} e3 d6",
    "Bat": f"{_DIAGONAL} e3 c5 g5",
    "Rose-v-Toth": f"{_DIAGONAL} e3 c5 c4",
    "Tanida": f"{_DIAGONAL} e3 c5 c4 e7",
    "Aircraft": f"{_DIAGONAL} e3 c5 c4 e7 g4",
    "Maruoka": f"{_DIAGONAL} e3 c5 c4 d3 f3 e2",
    "Heath": f"{_DIAGONAL} g5",
    "Heath-Chimney": f"{_DIAGONAL} g5 d6",
    "Heath-Bat": f"{_DIAGONAL} g5 e7 e3",
    "Iwasaki": f"{_DIAGONAL} g5 e7 d7",
    "Rocket": f"{_DIAGONAL} g3",
    "Raccoon Dog": f"{_DIAGONAL} g4",
    "Snake": f"{_DIAGONAL} g6",
    "X-square": f"{_DIAGONAL} g7",
    "Parallel": "f5 f4",
}


def name_of(position: Position) -> str | None:
    """The name of just this position, by whatever order or symmetry it was reached."""
    return _names().get(position.canonical())


def opening_of(positions: Iterable[Position]) -> str | None:
    """The last name along a line of play."""
    names = [name for position in positions if (name := name_of(position))]
    return names[-1] if names else None


@functools.cache
def _names() -> dict[Position, str]:
    return {
        replay_written(moves.split(), STARTS[8]).position.canonical(): name
        for name, moves in OPENINGS.items()
    }
