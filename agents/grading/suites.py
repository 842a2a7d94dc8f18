"""Suites: positions from the whole game, each with its history and every move's score."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from othello_env._runtime.files import checked, read_tensors, require_arrays, write_tensors
from othello_env.errors import InputError, excerpt
from othello_env.game.batch import PositionBatch
from othello_env.play.games import MAX_PLIES, NO_MOVE, Games
from solvers.limits import MAX_DEPTH
from solvers.results import ScoredPositions

FORMAT, VERSION = "othello-suite", 1
SUFFIX = ".safetensors"
RESULT = f"suite{SUFFIX}"  # in the folder where it was made
SHIPPED = {name: Path(__file__).with_name(name + SUFFIX) for name in ("six", "eight")}
_REMEDY = "Restore it from a copy, or make the suite again."


class _SuiteHeader(TypedDict):
    size: Literal[4, 6, 8]
    depth: Annotated[int, Meta(ge=1, le=MAX_DEPTH)] | None


@dataclass(frozen=True)
class Suite(ScoredPositions):
    """Scored positions, each with the moves that led to it from the standard start."""

    games: Games  # `games.game(row)` ends at `positions[row]`
    depth: int | None  # of the search behind the rows that are not exact

    @classmethod
    def of(cls, games: Games, scored: ScoredPositions, depth: int | None) -> "Suite":
        """The suite of some unfinished games, given the scores at their ends."""
        return cls(games.ends, scored.scores, scored.move_scores, scored.exact, games, depth)

    def __getitem__(self, rows: slice | list[int] | NDArray[Any]) -> "Suite":
        return Suite.of(self.games[rows], super().__getitem__(rows), self.depth)


def load_suite(source: str | os.PathLike[str]) -> Suite:
    """The shipped suite "six" or "eight", or the file or folder that `othello suite` made.

    It has `positions`, a `PositionBatch`; `scores`, (N,), in discs for the side to move;
    `move_scores`, (N, actions), with NaN where a move is illegal; and `exact`, (N,), which is
    false where the scores are a search's estimates. A slice or a mask gives those rows.

    >>> suite = load_suite("six")
    >>> suite.move_scores.shape, bool(suite.exact.all())
    ((3022, 37), True)
    """
    if not isinstance(source, str | os.PathLike) or (path := find_suite(source)) is None:
        raise InputError(
            f"{excerpt(source)} is not a suite: expected six, eight, "
            f"or a {SUFFIX} file or a folder that `othello suite` has finished"
        )
    arrays, stored = read_tensors(path, FORMAT, VERSION, _REMEDY)
    header = checked(path, stored, _SuiteHeader, _REMEDY)
    shapes = {name: (array.size,) for name, array in arrays.items()}
    require_arrays(
        path,
        arrays,
        _REMEDY,
        moves=(np.uint8, shapes.get("moves", ())),
        lengths=(np.uint8, shapes.get("exact", ())),
        exact=(np.bool_, shapes.get("exact", ())),
        scores=(np.int8, shapes.get("scores", ())),
        estimates=(np.float16, shapes.get("estimates", ())),
    )
    try:
        games = _unpack_games(arrays["moves"], arrays["lengths"], header["size"])
        return Suite.of(games, _unpack_scores(games.ends, arrays), header["depth"])
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}. {_REMEDY}") from None


def find_suite(source: str | os.PathLike[str]) -> Path | None:
    """The suite's file, if `source` names one. A path comes before a shipped suite of its name."""
    if isinstance(source, str) and source in SHIPPED and not os.path.lexists(source):
        return SHIPPED[source]
    # Path's own tests raise for a long name, such as a transcript.
    path = Path(source, RESULT) if os.path.isdir(source) else Path(source)  # noqa: PTH112
    return path if path.suffix == SUFFIX and os.path.isfile(path) else None  # noqa: PTH113


def save_suite(path: Path, suite: Suite, provenance: Mapping[str, Any]) -> None:
    """Write the file atomically. Exact scores and estimates are separate arrays."""
    legal = ~np.isnan(suite.move_scores)
    arrays = {
        "moves": suite.games.moves[suite.games.moves != NO_MOVE],
        "lengths": suite.games.lengths.astype(np.uint8),
        "exact": suite.exact,
        "scores": suite.move_scores[legal & suite.exact[:, None]].astype(np.int8),
        "estimates": suite.move_scores[legal & ~suite.exact[:, None]].astype(np.float16),
    }
    header = {"format": FORMAT, "version": VERSION, "size": suite.games.size, "depth": suite.depth}
    write_tensors(path, arrays, {**provenance, **header})


def _unpack_games(moves: NDArray[np.uint8], lengths: NDArray[np.uint8], size: int) -> Games:
    played = np.arange(MAX_PLIES) < lengths[:, None]
    if played.sum() != len(moves) or (moves > size * size).any():
        raise InputError("its moves do not fit its games or its board")
    padded = np.full(played.shape, NO_MOVE, np.uint8)
    padded[played] = moves
    games = Games.from_moves(PositionBatch.initial(len(lengths), size), padded)
    if games.ends.is_over.any():
        raise InputError(f"game {games.ends.is_over.argmax() + 1} is over")
    return games


def _unpack_scores(positions: PositionBatch, arrays: Mapping[str, NDArray[Any]]) -> ScoredPositions:
    legal, exact = positions.masks == 1, arrays["exact"].view(np.uint8) != 0
    move_scores = np.full(legal.shape, np.nan, np.float32)
    for name, rows in (("scores", exact), ("estimates", ~exact)):
        places, values = legal & rows[:, None], arrays[name].astype(np.float32)
        if places.sum() != len(values) or not (np.abs(values) <= positions.size**2).all():
            raise InputError(f"its {name} do not fit its positions")
        move_scores[places] = values
    return ScoredPositions.from_move_scores(positions, move_scores, exact)
