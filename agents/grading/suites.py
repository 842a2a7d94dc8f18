"""Suites: positions from the whole game, each with its history and every move's score."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from othello_env._runtime.files import checked, read_tensors, require_arrays, write_tensors
from othello_env.errors import InputError
from othello_env.game.batch import PositionBatch, joined
from othello_env.play.games import MAX_PLIES, NO_MOVE, Games, play_in_step
from othello_env.play.players import NO_ACTION, Actions, Rows, Turns

FORMAT, VERSION = "othello-suite", 1
SUFFIX = ".safetensors"
RESULT = f"suite{SUFFIX}"  # in the folder where it was made
SHIPPED = {name: Path(__file__).with_name(name + SUFFIX) for name in ("six", "eight")}
_REMEDY = "Restore it from a copy, or make the suite again."


class _Header(TypedDict):
    size: Literal[4, 6, 8]
    depth: Annotated[int, Meta(ge=1, le=60)] | None


@dataclass(frozen=True)
class Suite:
    """N unfinished games from the standard start. The positions are those at their ends."""

    games: Games
    move_scores: NDArray[np.float32]  # (N, actions), in discs for the mover; NaN where illegal
    exact: NDArray[np.bool_]  # (N,), false where the scores are a search's estimates
    depth: int | None  # of that search

    @classmethod
    def joined(cls, parts: Sequence["Suite"], order: NDArray[np.intp]) -> "Suite":
        """The rows of several suites, taken in `order`."""
        games = Games(
            joined(part.games.starts for part in parts),
            np.concatenate([part.games.moves for part in parts]),
            joined(part.games.ends for part in parts),
        )
        move_scores = np.concatenate([part.move_scores for part in parts])
        exact = np.concatenate([part.exact for part in parts])
        return cls(games[order], move_scores[order], exact[order], parts[0].depth)

    def save(self, path: Path, provenance: Mapping[str, Any]) -> None:
        """Write the file atomically. Proofs and estimates are separate arrays."""
        played, legal = self.games.moves != NO_MOVE, ~np.isnan(self.move_scores)
        arrays = {
            "moves": self.games.moves[played],
            "lengths": played.sum(axis=1).astype(np.uint8),
            "exact": self.exact,
            "scores": self.move_scores[legal & self.exact[:, None]].astype(np.int8),
            "estimates": self.move_scores[legal & ~self.exact[:, None]].astype(np.float16),
        }
        header = {"format": FORMAT, "version": VERSION, "size": self.games.size}
        write_tensors(path, arrays, {**provenance, **header, "depth": self.depth})

    @classmethod
    def load(cls, path: Path) -> "Suite":
        """Read a file, and check its games and the range of its scores."""
        arrays, stored = read_tensors(path, FORMAT, VERSION, _REMEDY)
        header = checked(path, stored, _Header, _REMEDY)
        sizes = {name: (array.size,) for name, array in arrays.items()}
        require_arrays(
            path,
            arrays,
            _REMEDY,
            moves=(np.uint8, sizes.get("moves", ())),
            lengths=(np.uint8, sizes.get("exact", ())),
            exact=(np.bool_, sizes.get("exact", ())),
            scores=(np.int8, sizes.get("scores", ())),
            estimates=(np.float16, sizes.get("estimates", ())),
        )
        try:
            games = _replayed(arrays["moves"], arrays["lengths"], header["size"])
            exact = arrays["exact"].view(np.uint8) != 0
            return cls(games, _by_action(games.ends, exact, arrays), exact, header["depth"])
        except InputError as error:
            raise InputError(f"{path} is damaged: {error}. {_REMEDY}") from None


@functools.cache
def shipped_suite(name: str) -> Suite:
    """`six` or `eight`."""
    return Suite.load(SHIPPED[name])


def find_suite(source: str | os.PathLike[str]) -> Suite | None:
    """The suite in a file or a folder, or the shipped one of a name that no path has."""
    if isinstance(source, str) and source in SHIPPED and not os.path.lexists(source):
        return shipped_suite(source)
    # Path's own tests raise for a long name, such as a transcript.
    path = Path(source, RESULT) if os.path.isdir(source) else Path(source)  # noqa: PTH112
    return Suite.load(path) if path.suffix == SUFFIX and os.path.isfile(path) else None  # noqa: PTH113


def _replayed(moves: NDArray[np.uint8], lengths: NDArray[np.uint8], size: int) -> Games:
    played = np.arange(MAX_PLIES - 1) < lengths[:, None]
    if played.sum() != len(moves) or (moves > size * size).any():
        raise InputError("its moves do not fit its games or its board")
    wanted = np.full((len(lengths), MAX_PLIES), NO_ACTION)
    wanted[:, :-1][played] = moves
    plies = np.zeros(len(lengths), np.intp)

    def side(turns: Turns, rows: Rows) -> Actions:
        actions: Actions = wanted[rows, plies[rows]]
        is_legal = (actions != NO_ACTION) & (turns.positions.masks[range(len(rows)), actions] == 1)
        plies[rows] += is_legal
        return np.where(is_legal, actions, NO_ACTION)

    starts = Games.at(PositionBatch.initial(len(lengths), size))
    games = play_in_step(starts, side, side, np.zeros(len(lengths), np.uint64))
    if (bad := np.flatnonzero((plies != lengths) | games.ends.is_over)).size:
        raise InputError(f"game {bad[0] + 1} has an illegal move, or is over")
    return games


def _by_action(
    positions: PositionBatch, exact: NDArray[np.bool_], arrays: Mapping[str, NDArray[Any]]
) -> NDArray[np.float32]:
    legal = positions.masks == 1
    move_scores = np.full(legal.shape, np.nan, np.float32)
    for name, rows in (("scores", exact), ("estimates", ~exact)):
        places, values = legal & rows[:, None], arrays[name].astype(np.float32)
        if places.sum() != len(values) or not (np.abs(values) <= positions.size**2).all():
            raise InputError(f"its {name} do not fit its positions")
        move_scores[places] = values
    return move_scores
