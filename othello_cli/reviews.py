"""Reviews and estimates as the commands show them: as tables, as JSON, and to a page."""

from collections.abc import Iterable
from typing import Any

from othello_env.game.drawing import caption
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from solvers.deepening import Estimate
from solvers.reviews import Review

# The losses, in discs, that earn one and two question marks.
_MISTAKE, _BLUNDER = 4, 10
_ROW = "{:>3}  {:<6}{:<8}{:>7}  {:<5}{:>7}{:>7}  {}"
_POSITION_ROW = "{:>4} {:>7} {:>7} {:>4} {:>6}  {}"


def score_text(score: float, exact: bool) -> str:
    """`+4` for an exact score and `~+3.7` for an estimate."""
    return f"{score:+.0f}" if exact else f"~{score:+z.1f}"


def estimate_line(position: Position, found: Estimate) -> dict[str, Any]:
    """A line of `othello analyze --json` for a position."""
    texts = MOVE_TEXTS[position.size]
    return {
        "position": str(position),
        "score": found.score,
        "move": None if found.move is None else texts[found.move],
        "pv": [texts[action] for action in found.pv],
        "moves": {texts[action]: score for action, score in (found.moves or {}).items()},
        "depth": found.depth,
        "exact": found.exact,
        "nodes": found.nodes,
        "seconds": round(found.seconds, 6),
    }


def print_estimate(number: int, line: dict[str, Any], with_header: bool) -> None:
    """Print an `estimate_line` as a row of a table, with every move's score under it."""
    if with_header:
        print(_POSITION_ROW.format("#", "Empties", "Score", "Move", "Depth", "Best line"))
    exact = line["exact"]
    verdict = (
        score_text(line["score"], exact),
        line["move"] or "-",
        "exact" if exact else line["depth"],
    )
    row = _POSITION_ROW.format(number, line["position"].count("-"), *verdict, " ".join(line["pv"]))
    moves = ", ".join(f"{move} {score_text(score, exact)}" for move, score in line["moves"].items())
    print(f"{row.rstrip()}\n{'':14}{moves}".rstrip(), flush=True)


def signed_rows(reviews: Iterable[Review]) -> list[dict[str, Any]]:
    """The rows of `othello analyze --json`, each with the `sign` that its loss earns."""
    return [{**review.as_dict(), "sign": _sign(review)} for review in reviews]


def print_reviews(game: Game, reviews: Iterable[Review], depth: int | None) -> None:
    """Print each move's review, and then each side's totals."""
    for side in ("Black", "White"):
        if name := game.tags.get(side):
            print(f"{side}: {name if name.isprintable() else ascii(name)}")
    print(_ROW.format("No", "Side", "Move", "Score", "Best", "Score", "Loss", "").rstrip())
    chosen = []
    for review in reviews:
        if review.move != game.start.pass_action:
            chosen.append(review)
        print(_row(review).rstrip(), flush=True)
    print(caption(game.final))
    for side in ("Black", "White"):
        own = [r for r in chosen if r.position.black_to_move == (side == "Black")]
        solved, guessed = ([r.loss for r in own if r.exact == exact] for exact in (True, False))
        print(
            f"{side} lost {sum(solved):.0f} discs in {len(solved)} solved moves, "
            f"and about {sum(guessed):.0f} in {len(guessed)} estimated ones."
        )
    effort = "" if depth is None else f" at depth {depth}"
    print(f"Scores are the mover's. ~ marks an estimate{effort}; all others are exact.")


def _sign(review: Review) -> str:
    return "??" if review.loss >= _BLUNDER else "?" if review.loss >= _MISTAKE else ""


def _row(review: Review) -> str:
    before = review.position
    texts = MOVE_TEXTS[before.size]
    better = ["", "", ""]
    if review.loss:
        loss = score_text(review.loss, review.exact).replace("+", "")
        better = [texts[review.best], score_text(review.best_score, review.exact), loss]
    given_away = "win" if review.best_score > 0 else "draw"
    return _ROW.format(
        "" if review.move == before.pass_action else before.size**2 - 3 - before.empties,
        "Black" if before.black_to_move else "White",
        f"{texts[review.move]} {_sign(review)}",
        score_text(review.score, review.exact),
        *better,
        f"throws the {given_away}" if review.thrown else "",
    )
