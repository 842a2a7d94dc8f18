"""Where a dataset's games come from: play, files of records, or arrays of tokens."""

import functools
import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import closing
from tokenize import TokenError
from typing import Any

import numpy as np

from othello_env._runtime.executors import Pool
from othello_env._runtime.progress import Note
from othello_env.envs.opponents import resolve_player
from othello_env.errors import InputError
from othello_env.formats.reader import Reader
from othello_env.game.record import Game
from othello_env.game.streams import game_streams
from othello_env.game.tokens import Vocabulary
from othello_env.play.games import MAX_PLIES, Games, play_games
from solvers.datasets.heuristic import HeuristicPlayer
from solvers.datasets.plan import TOKEN_FILE, Plan
from solvers.datasets.selection import Candidates, Selector
from solvers.datasets.store import RowKind

# Play has run dry once this many games in a row give nothing new.
PATIENCE = 1000
_PLAY_STREAMS = 0
_RECORD_BLOCK, _TOKEN_BLOCK = 512, 4096


def rows_from_play(
    kind: RowKind, selector: Selector, first_game: int, pool: Pool
) -> Generator[Candidates, None, None]:
    """Play games from number `first_game` until enough rows are chosen or play runs dry."""
    plan, (low, high) = kind.plan, kind.plan.empties_range
    expected_yield = min(plan.rows_per_game, high - low + 1)
    largest_task = (1024 if plan.agent is None else 256) * (8 if pool.remote else 1)
    last_used = first_game - 1  # the last game that gave a row
    while selector.missing:
        # An agent's games may be costly, so each round plays no more than should be enough.
        end = first_game + max(16, math.ceil(selector.missing / expected_yield))
        step = min(largest_task, math.ceil((end - first_game) / (2 * pool.size())))
        tasks = (range(n, min(n + step, end)) for n in range(first_game, end, step))
        with closing(pool.map(functools.partial(_play, kind), tasks, ahead=2)) as results:
            for numbers, candidates in results:
                chosen = selector.select(candidates, plan.rows_per_game)
                used = np.concatenate([[last_used], chosen["game"]])
                long_gaps = np.flatnonzero(np.diff(used, append=numbers.stop) > PATIENCE)
                if long_gaps.size:
                    yield chosen[: long_gaps[0]]
                    return
                yield chosen
                if not selector.missing:
                    return
                last_used = used[-1]
        first_game = end


def _play(kind: RowKind, numbers: range) -> tuple[range, Candidates]:
    plan = kind.plan
    player = HeuristicPlayer() if plan.agent is None else resolve_player(plan.agent, plan.size)
    with closing(player):
        games = play_games(
            Games.initial(len(numbers), plan.size),
            player,
            streams=game_streams(plan.seed, numbers, _PLAY_STREAMS),
            opening_plies=plan.opening_plies,
            explore=plan.explore,
            stop_at=kind.stop_at,
        )
    return numbers, kind.candidates(games, numbers.start)


def rows_from_files(
    kind: RowKind, selector: Selector, last_row: Any, blocks: Iterator[Games], note: Note
) -> Generator[Candidates, None, None]:
    """Choose rows from the games after that of `last_row`, until there are enough or none."""
    last_game = -1 if last_row is None else int(last_row["game"])
    renumbered = (
        f"the files no longer give game {last_game:,} as the dataset has it. Read them as the "
        "first command did, or choose another folder."
    )
    end = unusable = repeats = 0
    while selector.missing and (games := next(blocks, None)) is not None:
        start, end = end, end + len(games)
        if end <= last_game:
            continue
        candidates = kind.candidates(games, start)
        # Another encoding, or a reader that skips other records, would number the games anew.
        keys_of_last = candidates["key"][candidates["game"] == last_game]
        if start <= last_game and last_row["key"] not in keys_of_last:
            raise InputError(renumbered)
        candidates = candidates.compress(candidates["game"] > last_game)
        chosen = selector.select(candidates, kind.plan.rows_per_game)
        unusable += end - max(start, last_game + 1) - len(np.unique(candidates["game"]))
        repeats += len(candidates) - len(chosen)
        yield chosen
    if selector.missing and end <= last_game:
        raise InputError(renumbered)
    lack = "no unfinished position with {}-{} empties".format(*kind.plan.empties_range)
    if kind.plan.kind == "games":
        lack = "no legal moves from the standard start, which tokens need"
        if repeats and selector.missing:
            note(f"Left out {repeats:,} of the games: they repeat others, allowing for symmetry.")
    if unusable:
        note(f"Left out {unusable:,} of the records: they have {lack}.")


def read_blocks(
    plan: Plan, skip_bad: bool, encoding: str | None, note: Note
) -> Generator[Games, None, None]:
    """The games of the plan's files, in order."""
    for file in plan.files:
        if file.endswith(TOKEN_FILE):
            yield from _token_blocks(file, plan.vocabulary, skip_bad, note)
            continue
        reader = Reader(file, skip_bad, note, plan.size, encoding)
        games = map(_without_last_pass, reader.games())
        try:
            while block := list(itertools.islice(games, _RECORD_BLOCK)):
                yield Games.of(block, plan.size)
        finally:
            if summary := reader.summary():
                note(f"{file}: {summary}")


def _without_last_pass(game: Game) -> Game:
    """Not every format records a last pass, and all must give the same rows."""
    return Game(game.start, game.moves[:-1]) if game.moves[-1:] == (game.size**2,) else game


def _token_blocks(file: str, vocabulary: Vocabulary, skip_bad: bool, note: Note) -> Iterator[Games]:
    """A game for each row of an array. A bad row gives one of no moves, to keep the numbering."""
    try:
        array = np.lib.format.open_memmap(file, mode="r")
    except (ValueError, OSError, OverflowError, TokenError) as error:
        raise InputError(f"{file} is not a NumPy array of numbers: {error}") from None
    if array.dtype.kind not in "iu" or array.ndim != 2 or not 0 < array.shape[1] <= MAX_PLIES:
        raise InputError(
            f"{file} must hold integer tokens of shape (games, {vocabulary.longest}), padded "
            f"with 0, not {array.dtype} of shape {array.shape}"
        )
    highest = len(vocabulary.square_of) - 1
    for start in range(0, len(array), _TOKEN_BLOCK):
        tokens = np.array(array[start : start + _TOKEN_BLOCK], np.int64)
        squares = vocabulary.square_of[np.where((tokens < 0) | (tokens > highest), 0, tokens)]
        games = Games.from_squares(squares, vocabulary.size)
        placed = games.discs_placed
        bad_rows = np.flatnonzero(placed != np.count_nonzero(tokens, axis=1))
        for row in bad_rows:
            message = (
                f"{file}[{start + row}, {placed[row]}]: {tokens[row, placed[row]]} is no legal "
                f"move in the tokens {vocabulary.name!r}, which are 1-{highest}, then 0 to pad"
            )
            if not skip_bad:
                raise InputError(message)
            note(message)
        squares[bad_rows] = vocabulary.square_of[0]
        yield Games.from_squares(squares, vocabulary.size) if len(bad_rows) else games
