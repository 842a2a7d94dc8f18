"""Making the opening table: solve the positions after so many moves, and back their scores up."""

import time
from pathlib import Path

from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, Progress, ignore
from othello_env._runtime.runs import FolderFormat, open_run
from othello_env.game.position import Position
from solvers.endgame import opening_table
from solvers.endgame.opening_table import Known, OpeningTable
from solvers.endgame.single import solve

_RUN = FolderFormat("run.json", "othello-opening-table-run", 1, "Make the table in a new folder.")
TABLE, _SOLVED = "book.safetensors", "solved.safetensors"
_SAVE_SECONDS = 10


def make_table(
    folder: Path,
    start: Position,
    moves: int,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = ignore,
    note: Note = ignore,
) -> OpeningTable:
    """The table of all positions up to `moves` after `start`. A stopped run resumes."""
    layers = [[start.canonical()]]
    for _ in range(moves):
        after = (each.play(move) for each in layers[-1] for move in each.legal_moves())
        layers.append(sorted({each.canonical() for each in after}, key=_board))

    parameters = {"start": str(start), "moves": moves}
    with (
        open_pool(workers, cluster) as pool,
        open_run(folder, _RUN, parameters, Position, note=note) as run,
    ):
        run.save()
        table = run.shard(_SOLVED, lambda path: opening_table.save(path, {}), opening_table.load)
        missing = [each for each in layers[-1] if _board(each) not in table]
        saved = 0.0
        try:
            for position, known in zip(missing, pool.map(_solved, missing), strict=True):
                table[_board(position)] = known
                progress(len(table) / len(layers[-1]), f"{len(table):,} solved")
                if time.monotonic() - saved > _SAVE_SECONDS:
                    opening_table.save(folder / _SOLVED, table)
                    saved = time.monotonic()
        finally:
            opening_table.save(folder / _SOLVED, table)
        for layer in reversed(layers[:-1]):
            table |= {_board(position): _backed_up(table, position) for position in layer}
        opening_table.save(folder / TABLE, table, **parameters)
    return table


def _board(position: Position) -> tuple[int, int]:
    return position.player, position.opponent


def _solved(position: Position) -> Known:
    solution = solve(position, book=False)
    return Known(solution.lower, solution.pv)


def _backed_up(table: OpeningTable, position: Position) -> Known:
    children = {
        move: opening_table.find(table, position.play(move)) for move in position.legal_moves()
    }
    options = [
        Known(-child.score, [move, *child.line]) for move, child in children.items() if child
    ]
    return max(options, key=lambda known: known.score) if options else Known(position.score, [])
