"""`othello analyze`"""

from typing import TYPE_CHECKING, Annotated

import typer

from othello_cli.inputs import open_input
from othello_cli.options import Input, Json, SkipBad, Workers
from othello_cli.output import print_json

if TYPE_CHECKING:
    from solvers.analysis.review import Review


def analyze(
    source: Input,
    exact: Annotated[int, typer.Option(metavar="E", help="Solve exactly from E empties.")] = 20,
    depth: Annotated[int, typer.Option(min=1, max=30, help="Depth of the estimates before.")] = 8,
    game: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Only the Nth game of the file.")
    ] = None,
    workers: Workers = None,
    skip_bad: SkipBad = False,
    json: Json = False,
) -> None:
    """Show what each move of a game lost, and the best move."""
    from othello_cli.reviews import print_reviews
    from othello_env.errors import InputError
    from othello_env.work.executors import open_pool
    from solvers.analysis.review import review_game

    with open_input(source, skip_bad) as reader, open_pool(workers) as pool:
        for number, record in enumerate(reader, 1):
            if game not in (None, number):
                continue
            if record.game is None:
                raise InputError(
                    f"{record.place} is a position and not a game; "
                    "`othello solve --all-moves` scores its moves"
                )
            reviews = review_game(record.game, pool, exact, depth)
            if json:
                for review in reviews:
                    _print_line(number, review)
            else:
                print(f"\nGame {number}" if number > 1 and game is None else f"Game {number}")
                print_reviews(record.game, reviews, depth)
            if number == game:
                return
        if game is not None:
            raise InputError(f"there is no game {game}: {reader.name} holds {reader.count:,}")


def _print_line(game: int, review: "Review") -> None:
    from othello_env.game.squares import MOVE_TEXTS

    print_json(
        {
            "game": game,
            "ply": review.ply,
            "color": "black" if review.position.black_to_move else "white",
            "position": str(review.position),
            "empties": review.position.empties,
            "move": MOVE_TEXTS[8][review.move],
            "score": review.score,
            "best": MOVE_TEXTS[8][review.best],
            "best_score": review.best_score,
            "loss": review.loss,
            "exact": review.exact,
            "thrown": review.thrown,
        }
    )
