"""Reviewed games as one self-contained page. This needs no extra."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from othello_cli.reviews import signed_rows
from othello_env.game.record import Game
from othello_env.pages.assembly import render, timeline
from solvers.reviews import Review

PAGE = Path(__file__).with_name("page")


def review_page(reviewed: Iterable[tuple[int, Game, Sequence[Review]]]) -> str:
    """The page, given each game's number in its file, the game, and its reviews."""
    games = [
        {**timeline(game), "number": number, "rows": signed_rows(reviews)}
        for number, game, reviews in reviewed
    ]
    return render(PAGE / "reviewed.html", games=games)
