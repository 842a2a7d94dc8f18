"""The table of a reviewed game, which `analyze` and `play` both print."""

from collections.abc import Iterable

from othello_env.game.drawing import caption
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS, PASS
from solvers.analysis.review import Review

# The losses, in discs, that earn one and two question marks.
_MISTAKE, _BLUNDER = 4, 10
_ROW = "{:>3}  {:<6}{:<8}{:>7}  {:<5}{:>7}{:>7}  {}"


def score_text(score: float, exact: bool) -> str:
    """`+4` for an exact score and `~+3.7` for an estimate."""
    return f"{score:+.0f}" if exact else f"~{score:+.1f}"


def print_reviews(game: Game, reviews: Iterable[Review], depth: int) -> None:
    """Print each move as its review arrives, and then each side's totals."""
    for side in ("Black", "White"):
        if name := game.tags.get(side):
            print(f"{side}: {name if name.isprintable() else ascii(name)}")
    print(_ROW.format("No", "Side", "Move", "Score", "Best", "Score", "Loss", "").rstrip())
    seen = []
    for review in reviews:
        seen.append(review)
        print(_row(review).rstrip(), flush=True)
    print(caption(game.final))
    for side in ("Black", "White"):
        own = [r for r in seen if r.position.black_to_move == (side == "Black") and r.move != PASS]
        solved, guessed = ([r.loss for r in own if r.exact == exact] for exact in (True, False))
        print(
            f"{side} lost {sum(solved):.0f} discs in {len(solved)} solved moves, "
            f"and about {sum(guessed):.0f} in {len(guessed)} estimated ones."
        )
    print(f"Scores are the mover's. ~ marks an estimate at depth {depth}; all others are exact.")


def _row(review: Review) -> str:
    marks = "??" if review.loss >= _BLUNDER else "?" if review.loss >= _MISTAKE else ""
    better = ["", "", ""]
    if review.loss:
        loss = score_text(review.loss, review.exact).replace("+", "")
        better = [MOVE_TEXTS[8][review.best], score_text(review.best_score, review.exact), loss]
    given_away = "win" if review.best_score > 0 else "draw"
    return _ROW.format(
        "" if review.move == PASS else 61 - review.position.empties,
        "Black" if review.position.black_to_move else "White",
        f"{MOVE_TEXTS[8][review.move]} {marks}",
        score_text(review.score, review.exact),
        *better,
        f"throws the {given_away}" if review.thrown else "",
    )
