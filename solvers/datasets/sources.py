"""The stream of chosen rows, from play or from files."""

import functools
import itertools
import math
from collections.abc import Generator, Iterator
from contextlib import closing

import numpy as np

from othello_env._runtime.executors import Pool
from othello_env._runtime.progress import Note
from othello_env.formats.reader import Reader
from othello_env.game.record import Game
from solvers.datasets.blocks import pack_games
from solvers.datasets.plan import Plan
from solvers.datasets.selection import Candidates, Selector
from solvers.datasets.selfplay import play_block
from solvers.datasets.store import Rows

# Play has run dry once this many games in a row give nothing new.
PATIENCE = 1000
_FILE_BLOCK = 512


def rows_from_play(
    plan: Plan, rows: Rows, selector: Selector, first_game: int, pool: Pool
) -> Generator[Candidates, None, None]:
    """Play games from number `first_game` until enough rows are chosen or play runs dry."""
    low, high = plan.empties
    expected_yield = min(plan.rows_a_game, high - low + 1)
    largest_task = (1024 if plan.source is None else 256) * (8 if pool.remote else 1)
    play = functools.partial(_play, plan, rows)
    last_fruitful = first_game - 1
    while selector.missing:
        # An agent's games may be dear, so each round plays no more than should be enough.
        end = first_game + max(16, math.ceil(selector.missing / expected_yield))
        step = min(largest_task, math.ceil((end - first_game) / (2 * pool.size())))
        tasks = (range(n, min(n + step, end)) for n in range(first_game, end, step))
        with closing(pool.map(play, tasks, ahead=2)) as results:
            for numbers, candidates in results:
                chosen = selector.select(candidates, plan.rows_a_game)
                marks = np.concatenate([[last_fruitful], chosen["game"], [numbers.stop]])
                droughts = np.flatnonzero(np.diff(marks) > PATIENCE)
                yield chosen[: droughts[0]] if droughts.size else chosen
                if droughts.size or not selector.missing:
                    return
                last_fruitful = marks[-2]
        first_game = end


def rows_from_files(
    plan: Plan,
    rows: Rows,
    selector: Selector,
    first_game: int,
    skip_bad: bool,
    note: Note,
) -> Generator[Candidates, None, None]:
    """Read games from number `first_game` until enough rows are chosen or the files end."""
    fruitless = 0
    with closing(_games_in(plan, skip_bad, note)) as every_game:
        games: Iterator[Game] = itertools.islice(every_game, first_game, None)
        # Blocks end at fixed numbers, so a resumed run reads exactly as far as an unbroken one.
        while selector.missing and (
            block := list(itertools.islice(games, _FILE_BLOCK - first_game % _FILE_BLOCK))
        ):
            candidates = rows.candidates(pack_games(block, first_game, plan.size))
            first_game += len(block)
            fruitless += len(block) - len(np.unique(candidates["game"]))
            yield selector.select(candidates, plan.rows_a_game)
    if fruitless:
        low, high = plan.empties
        lack = f"no unfinished position with {low}-{high} empties"
        if plan.kind == "games":
            lack = "no moves from the standard start, which tokens need"
        note(f"Left out {fruitless:,} of the records: they have {lack}.")


def _play(plan: Plan, rows: Rows, numbers: range) -> tuple[range, Candidates]:
    return numbers, rows.candidates(play_block(plan, numbers, rows.last_empties))


def _games_in(plan: Plan, skip_bad: bool, note: Note) -> Generator[Game, None, None]:
    for file in plan.files:
        reader = Reader(file, skip_bad, on_bad=note, size=plan.size)
        try:
            yield from reader.games()
        finally:
            if summary := reader.summary():
                note(summary)
