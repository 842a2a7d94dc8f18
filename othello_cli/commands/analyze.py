"""`othello analyze`"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from othello_cli import options
from othello_cli.output import counted, print_json, progress_bar, warn

if TYPE_CHECKING:
    from othello_env._runtime.executors import Pool
    from othello_env.formats.reader import Reader
    from othello_env.formats.records import Record
    from solvers.limits import Limit
    from solvers.reviews import Review

    _Numbered = tuple[int, Record]

# The most games that -o takes, by the file's extension. They are all held in memory.
MAX_GAMES = {"html": 500, "htm": 500, "pgn": 20_000, "sgf": 20_000, "ggf": 20_000}


def analyze(
    source: options.Inputs,
    depth: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=60, help="Plies to search.  [default: 12; in a game 8]"
        ),
    ] = None,
    time: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="The time for each position.")
    ] = None,
    nodes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The nodes for each position.")
    ] = None,
    exact: Annotated[
        int | None,
        typer.Option(
            metavar="E", help="Solve from E empties.  [default: what suits; in a game 20]"
        ),
    ] = None,
    threads: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Threads that share a position.  [default: 1]"),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, max=1024, help="Positions at once.  [default: 1; in a game every core]"
        ),
    ] = None,
    game: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the Nth game or position.")
    ] = None,
    last: Annotated[
        bool, typer.Option("--last", help="Score the moves of each game's last position.")
    ] = False,
    size: options.InputSize = None,
    encoding: options.Encoding = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the games' review as .html, .pgn, .sgf or .ggf.",
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    skip_bad: options.SkipBad = False,
    json: options.Json = False,
) -> None:
    """Review a game, or score each move of a position.

    A game is reviewed from its last move to its first, and its table is printed once it is done.
    """
    from othello_env._runtime.executors import open_pool
    from othello_env.errors import InputError, require_int
    from othello_env.game.squares import MAX_SOLVED_EMPTIES
    from solvers.limits import Limit
    from solvers.reviews import review_limit

    if last and output is not None:
        raise InputError("-o reviews whole games, so it does not go with --last")
    if exact is not None:
        require_int("--exact", exact, 0, MAX_SOLVED_EMPTIES)
    if time is not None and not 0 < time < float("inf"):
        raise InputError(f"--time must be a positive number of seconds, not {time:g}")
    limit = Limit(depth, time, nodes, exact)
    with (
        options.open_input(source, skip_bad, size, encoding) as reader,
        open_pool(workers or threads) as pool,
    ):
        records = _chosen(reader, game)
        if last:
            records = ((number, replace(record, game=None)) for number, record in records)
        if output is not None:
            _write_reviews(records, output, overwrite, review_limit(limit), pool, json)
            return
        for is_game, run in itertools.groupby(records, lambda each: each[1].game is not None):
            if is_game:
                _print_games(run, review_limit(limit), pool, json)
            else:
                _print_positions(run, limit, threads or 1, pool if workers else None, json)


def _chosen(reader: "Reader", wanted: int | None) -> Iterator["_Numbered"]:
    from othello_env.errors import InputError

    for number, record in enumerate(reader, 1):
        if wanted in (None, number):
            yield number, record
        if wanted == number:
            return
    if wanted is not None:
        raise InputError(f"there is no game {wanted}: {reader.name} holds {reader.count:,}")


def _print_positions(
    records: Iterable["_Numbered"], limit: "Limit", threads: int, pool: "Pool | None", json: bool
) -> None:
    from othello_cli.reviews import estimate_line, print_estimate
    from solvers.estimates import EstimateInterrupted, estimate

    def scored(numbered: "_Numbered") -> tuple[int, dict[str, Any], bool]:
        number, position = numbered[0], numbered[1].position
        all_moves = limit.depth != 0  # depth 0 is the static value
        try:
            found = estimate(position, **limit.as_arguments(), all_moves=all_moves, threads=threads)
            return number, estimate_line(position, found), False
        except EstimateInterrupted as interruption:
            return number, estimate_line(position, interruption.estimate), True

    # A pool reads ahead, which would stall a program that waits for each answer.
    lines = map(scored, records) if pool is None else pool.map(scored, records)
    for index, (number, line, is_interrupted) in enumerate(lines):
        if json:
            print_json(line)
        else:
            print_estimate(number, line, with_header=not index)
        if is_interrupted:
            raise KeyboardInterrupt


def _print_games(records: Iterable["_Numbered"], limit: "Limit", pool: "Pool", json: bool) -> None:
    from othello_cli.reviews import print_reviews
    from solvers.reviews import review_game

    for index, (number, record) in enumerate(records):
        game = record.as_game()
        if not game.moves:
            warn(f"Game {number} has no moves to review; --last scores those of its position.")
        with progress_bar("Reviewing", len(game.moves)) as update:
            reviews = review_game(game, limit, pool, progress=update)
        if json:
            _print_rows(number, reviews)
        else:
            print(f"\nGame {number}" if index else f"Game {number}")
            depth = None if limit.has_budget else limit.depth
            print_reviews(game, reviews, depth)


def _print_rows(number: int, reviews: Iterable["Review"]) -> None:
    for review in reviews:
        print_json({"game": number, **review.as_dict()})


def _write_reviews(
    records: Iterable["_Numbered"],
    output: Path,
    overwrite: bool,
    limit: "Limit",
    pool: "Pool",
    json: bool,
) -> None:
    from othello_cli.reviews import signed_rows, with_reviews
    from othello_cli.web.files import review_page
    from othello_env.errors import InputError
    from othello_env.formats.records import Notes
    from othello_env.formats.writer import game_text, require_writable, write_texts
    from solvers.reviews import review_game

    # All that can be refused is refused before the work.
    kind = output.suffix.lower().removeprefix(".")
    if kind not in MAX_GAMES:
        raise InputError(f"{output}: name a file that ends in .html, .pgn, .sgf or .ggf")
    require_writable(output, overwrite, "add --overwrite")
    games = list(itertools.islice(records, MAX_GAMES[kind] + 1))
    if len(games) > MAX_GAMES[kind]:
        raise InputError(
            f"a review in .{kind} holds at most {MAX_GAMES[kind]:,} games; "
            "choose some with --game or `othello convert`, or use --json without -o"
        )
    for _, record in games:
        if record.game is None:
            raise InputError(f"{record.place} is a position, and -o reviews games; leave it out")
    for_page, texts, left_out = [], [], Notes()
    try:
        with progress_bar("Reviewing", len(games)) as update:
            for count, (number, record) in enumerate(games, 1):
                reviews = review_game(record.as_game(), limit, pool)
                if kind.startswith("htm"):
                    for_page.append((number, record.as_game(), signed_rows(reviews)))
                else:
                    reviewed = with_reviews(record, reviews, kind == "ggf", left_out)
                    texts.append(game_text(reviewed, kind, left_out))
                if json:
                    _print_rows(number, reviews)
                update(count)
    finally:
        if done := len(for_page) + len(texts):  # even after Ctrl-C
            write_texts([review_page(for_page)] if for_page else texts, output, overwrite)
            warn(f"Wrote the review of {counted(done, 'game')} to {output}")
            options.warn_of_losses(kind, left_out)
