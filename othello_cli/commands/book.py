"""`othello book`: show and build opening books, and make the solver's table of 6x6."""

import difflib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from othello_cli import options
from othello_cli.output import counted, long_run, print_json, print_table, progress_bar, warn

if TYPE_CHECKING:
    from collections.abc import Iterator

    from othello_env import Game


class _ExplainsOldSpelling(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # A misspelt command is left to Typer, which suggests the right one.
        if not difflib.get_close_matches(args[0], self.commands):
            ctx.fail(
                f"No such command {args[0]!r}. Choose from: {', '.join(self.commands)}. "
                "`othello book OUT` is now `othello book table OUT`."
            )
        return super().resolve_command(ctx, args)


book = typer.Typer(
    cls=_ExplainsOldSpelling,
    help="Explore openings, and build opening books.",
    no_args_is_help=True,
)

_Games = Annotated[
    list[str] | None,
    typer.Option(metavar="FILE...", help="Your games: files, folders or zips, in any format."),
]
_Size = Annotated[
    int | None, typer.Option(metavar="N", help="The board: 4, 6 or 8.  [default: the book's]")
]


class _TakesManyGames(TyperCommand):
    """Lets `--games` take several files, as a shell's `*.pgn` gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        others: list[str] = []
        files: list[str] = []  # all but the first after each --games
        previous, takes_files = "", False
        for word in args:
            if takes_files and not word.startswith("-"):
                files.append(word)
            else:
                others.append(word)
                takes_files = previous == "--games" or word.startswith("--games=")
                previous = word
        # If the command's own argument is missing, the last of these is OUT or MOVES. But MOVES
        # may be left out, so there the name of a file that exists stays with the games.
        argument = self.params[0]
        given = self.make_parser(ctx).parse_args(list(others))[0].get(argument.name or "")
        is_missing = bool(files) and not isinstance(given, str)
        if is_missing and (argument.required or not os.path.exists(files[-1])):  # noqa: PTH110
            others.append(files.pop())
        return super().parse_args(ctx, [*others, *(f"--games={file}" for file in files)])


@book.command(cls=_TakesManyGames)
def show(
    moves: Annotated[
        str | None,
        typer.Argument(metavar="[MOVES]", help="A transcript or a position.  [default: the start]"),
    ] = None,
    book: Annotated[
        str, typer.Option(metavar="FILE", help="A book from `othello book build`.")
    ] = "shipped",
    games: _Games = None,
    size: _Size = None,
    encoding: options.Encoding = None,
    skip_bad: options.SkipBad = False,
    json: options.Json = False,
) -> None:
    """Show each move's score, name and results in your games."""
    from othello_env import Game, Position
    from othello_env.errors import InputError
    from othello_env.game.squares import require_same_size
    from solvers.book.book import SHIPPED, Book

    opened = Book(book)
    line = Game(Position.initial(opened.size if size is None else size), ())
    if moves and moves.strip():
        with options.open_input(moves, size=size if book == SHIPPED else line.size) as reader:
            line, *others = reader.games()
        if others:
            raise InputError(
                f"{reader.name} holds several games; to count them, give it as --games"
            )
    if book != SHIPPED:
        require_same_size(f"the book {book}", opened.size, "the position", line.size)
    found = opened.explore(line, _read(games, skip_bad, line.size, encoding))
    if json:
        print_json(found)
    else:
        _print_moves(line, found, opened.size, with_games=bool(games))


@book.command(cls=_TakesManyGames)
def build(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The book's file.")],
    games: _Games = None,
    minutes: Annotated[
        float | None,
        typer.Option(metavar="M", help="Work this long at most.  [default: 10, if nothing else]"),
    ] = None,
    positions: Annotated[
        int | None, typer.Option(metavar="N", help="Stop once the book has so many.")
    ] = None,
    depth: Annotated[
        int | None,
        typer.Option(metavar="N", help="Of each new search.  [default: the book's, or 16]"),
    ] = None,
    init: Annotated[
        str | None, typer.Option(metavar="FILE", help="Begin as a copy of this book, or `shipped`.")
    ] = None,
    size: _Size = None,
    encoding: options.Encoding = None,
    skip_bad: options.SkipBad = False,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Build or extend an opening book.

    Your games come first, and then the lines that lose least. With --games alone it ends once they
    are in. The same command resumes a stopped build.
    """
    from solvers import Book

    games_size = size
    if games_size is None:
        start = out if out.exists() else init
        games_size = 8 if start is None else Book(start).size
    with long_run(out, json), progress_bar("Searching", 1.0) as update:
        built = Book.build(
            out,
            _read(games, skip_bad, games_size, encoding) if games else None,
            minutes=minutes,
            positions=positions,
            depth=depth,
            size=size,
            init=init,
            workers=workers,
            cluster=cluster,
            progress=update,
            note=warn,
        )
    if json:
        print_json({"file": str(out), "size": built.size, "positions": len(built)})
    else:
        print(f"{counted(len(built), 'position')} in {out}")


def _read(
    files: list[str] | None, skip_bad: bool, size: int, encoding: str | None
) -> "Iterator[Game]":
    if files:
        with options.open_input(files, skip_bad, size, encoding) as reader:
            yield from reader.games()


def _print_moves(line: "Game", found: dict[str, Any], book_size: int, with_games: bool) -> None:
    from othello_cli.reviews import score_text
    from othello_env.game.drawing import caption

    print(f"{found['name']}. {caption(line.final)}" if found["name"] else caption(line.final))
    if not found["moves"]:
        return
    counts = ("games", "wins", "draws", "losses") if with_games else ()
    rows = []
    for move in found["moves"]:
        scored = ["", ""]
        if move["score"] is not None:
            depth = "exact" if move["exact"] else move["depth"]
            scored = [score_text(move["score"], move["exact"]), depth]
        rows.append([move["move"], move["name"] or "", *scored, *(f"{move[k]:,}" for k in counts)])
    print_table(["Move", "Name", "Score", "Depth", *map(str.title, counts)], rows, text_columns=2)
    if book_size != line.size:
        print("The shipped book is for 8x8; `othello book build` makes one for this board.")
    elif found["moves"][0]["score"] is None:
        print("The book lacks this position; `othello analyze --last` scores its moves.")
    else:
        print(f"Scores{' and results' if with_games else ''} are the mover's. ~ marks an estimate.")


@book.command()
def table(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The run's folder.")],
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Solve the 6x6 opening table again, as it was shipped."""
    from othello_env import Position
    from solvers.book.table_run import TABLE, make_table
    from solvers.endgame.opening_table import LEAST_EMPTIES, SIZE, find, shipped

    start = Position.initial(SIZE)
    moves = start.empties - LEAST_EMPTIES
    with long_run(out), progress_bar("Solving", 1.0) as update:
        table = make_table(
            out, start, moves, workers=workers, cluster=cluster, progress=update, note=warn
        )
    first, theirs = find(table, start), shipped()
    assert first is not None
    same = sum(board in theirs and theirs[board].score == table[board].score for board in table)
    if json:
        found = {"positions": len(table), "score": first.score, "as_shipped": same}
        print_json({"table": str(out / TABLE), **found})
    else:
        print(f"{out / TABLE}: {len(table):,} positions; the start scores {first.score:+}.")
        print(f"{same:,} have the score that the shipped table gives.")
