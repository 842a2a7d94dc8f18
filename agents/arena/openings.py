"""The positions from which a tournament's games begin, and finding those that are level."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from othello_env._runtime.progress import ignore
from othello_env.errors import InputError, require_choice, require_int
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards, canonical_boards, first_of_each, masks_of, played
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, require_same_size, require_size
from othello_env.play.games import Games

BALANCED_FILES = {
    8: Path(__file__).with_name("balanced-openings.txt"),
    6: Path(__file__).with_name("balanced-openings-6x6.txt"),
    4: Path(__file__).with_name("balanced-openings-4x4.txt"),
}
# The count, plies and depth that made them. The solver's 6x6 opening table reaches six plies.
_USUAL = {8: (4096, 8, 10), 6: (None, 6, None), 4: (None, 5, None)}
MAX_OPENINGS = 100_000
MAX_PLIES = 10  # 3 million positions
_BATCH, _SOLVED_BATCH = 256, 16
# A shallow search first sets aside the clearly lopsided, allowing for its own error.
_SCREEN_DEPTH, _SCREEN_SLACK = 4, 3.0


def of_rounds(openings: Games, rounds: range) -> Games:
    """Each round's opening. The list begins again when it runs out."""
    return openings[np.arange(rounds.start, rounds.stop) % len(openings)]


def digest_of(openings: Games) -> str:
    """A name for the content, by which a resumed tournament knows its openings again."""
    starts = "".join(map(str, openings.starts)).encode()
    return hashlib.sha256(starts + openings.moves.tobytes()).hexdigest()[:16]


def load_openings(source: str | Path, seed: int, wanted: int, size: int = 8) -> Games:
    """At most `wanted` openings from `none`, `balanced` or a file, shuffled by `seed`."""
    if source == "none":
        return Games.initial(1, size)
    shuffled = np.random.default_rng(seed).permutation
    if source == "balanced":
        # The shipped list is known to be sound, so only the lines in use are replayed.
        lines = BALANCED_FILES[size].read_text(encoding="ascii").split()
        chosen = [lines[row] for row in shuffled(len(lines))[:wanted]]
        pairs = ([line[i : i + 2] for i in range(0, len(line), 2)] for line in chosen)
        return Games.of([Game.from_moves(moves, size=size) for moves in pairs])
    games = _read(source, size)
    return Games.of([games[row] for row in shuffled(len(games))[:wanted]])


def _read(source: str | Path, size: int) -> list[Game]:
    """A file's games or positions, less those that repeat another under a symmetry."""
    from othello_env.formats.reader import Reader

    text = str(source)
    if text.isalpha() and not Path(source).exists():
        require_choice("openings", text, ["none", "balanced", "a file's name"])
    games: dict[Position, Game] = {}
    for count, record in enumerate(Reader(source, size=size)):
        if count == MAX_OPENINGS:
            raise InputError(f"{source} holds more than {MAX_OPENINGS:,} openings")
        subject = f"{record.place}: the opening"
        require_same_size(subject, record.position.size, "the tournament", size)
        if record.position.is_over:
            raise InputError(f"{record.place}: the game is over, so it cannot be an opening")
        games.setdefault(record.position.canonical(), record.game or Game(record.position, ()))
    return list(games.values())


def balanced_openings(
    count: int | None,
    plies: int | None,
    depth: int | None,
    margin: float,
    seed: int,
    progress: Callable[[int, int], None] = ignore,
    size: int = 8,
) -> list[str]:
    """Transcripts, drawn at random, of positions that are within `margin` discs of level.

    A search of `depth` judges them; with none, a small board is solved. With no `count`, a small
    board gives all that it has. All begin with one move and hold no pass, and no two reach the same
    position under any symmetry. `progress` is called with the work done and its total.
    """
    usual_count, usual_plies, usual_depth = _USUAL[require_size(size)]
    count = usual_count if count is None else require_int("count", count, 1)
    depth = usual_depth if depth is None else require_int("depth", depth, 1, 30)
    plies = usual_plies if plies is None else require_int("plies", plies, 1, MAX_PLIES)
    positions, lines = _distinct_lines(plies, size)
    order = np.random.default_rng(seed).permutation(len(positions))
    found: list[str] = []
    step = _BATCH if depth else _SOLVED_BATCH
    for first in range(0, len(order), step):
        rows = order[first : first + step]
        rows = rows[_level_rows(positions[rows], depth, margin)]
        found += ("".join(MOVE_TEXTS[size][action] for action in line) for line in lines[rows])
        done, whole = (len(found), count) if count else (first + step, len(order))
        progress(min(done, whole), whole)
        if count and len(found) >= count:
            break
    if len(found) < (count or 1):
        raise InputError(
            f"only {len(found):,} of the {len(positions):,} positions after {plies} plies are "
            f"within {margin:g} discs; ask for fewer, or for more plies or a wider margin"
        )
    return sorted(found[:count])


def _level_rows(positions: PositionBatch, depth: int | None, margin: float) -> NDArray[np.intp]:
    from solvers.endgame.remembering import RememberingSolver
    from solvers.estimates import estimate_batch

    if depth is None:
        return np.flatnonzero(np.abs(RememberingSolver().scores(positions)) <= margin)
    rows = np.arange(len(positions))
    for reach, slack in ((min(depth, _SCREEN_DEPTH), _SCREEN_SLACK), (depth, 0.0)):
        scores = estimate_batch(positions[rows], reach, exact_at=0).scores
        rows = rows[np.abs(scores) <= margin + slack]
    return rows


def _distinct_lines(plies: int, size: int) -> tuple[PositionBatch, NDArray[np.uint8]]:
    """Every position after `plies` in which the mover has a square, and one line to each."""
    start = Position.initial(size)
    first = start.legal_moves()[2]  # f5, and its like on a smaller board
    boards, lines = as_boards([start.play(first)], size), np.array([[first]], np.uint8)
    for _ in range(plies - 1):
        parents, actions = np.nonzero(masks_of(boards, size)[:, :-1])
        children = played(boards[parents], np.ascontiguousarray(actions, np.int64), size)
        kept = first_of_each(canonical_boards(children, size))
        kept = kept[masks_of(children[kept], size)[:, :-1].any(axis=1)]
        boards = children[kept]
        lines = np.column_stack([lines[parents[kept]], actions[kept].astype(np.uint8)])
    return PositionBatch(boards, plies % 2 == 0, size), lines
