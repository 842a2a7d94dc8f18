"""Reviews and estimates as the commands show them: as tables, as JSON, and as annotated games."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from othello_cli.output import print_table
from othello_env.formats.annotations import SCORE, main_line, tree_of
from othello_env.formats.records import Node, Notes, Record
from othello_env.game.drawing import caption
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS
from solvers.deepening import Estimate
from solvers.reviews import Review

# The losses, in discs, that earn one and two question marks.
_MISTAKE, _BLUNDER = 4, 10
_LEAVES_BOOK = "leaves the book"
# Each position is printed as soon as it is scored, so these columns cannot be fitted.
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


def print_reviews(game: Game, reviews: list[Review], depth: int | None) -> None:
    """Print each move's review, and then each side's totals."""
    for side in ("Black", "White"):
        if name := game.tags.get(side):
            print(f"{side}: {name if name.isprintable() else ascii(name)}")
    if reviews and reviews[-1].opening:
        print(f"Opening: {reviews[-1].opening}")
    headings = "No", "Side", "Move", "Score", "Best", "Score", "Loss", ""
    print_table(headings, map(_row, reviews), text_columns=3)
    chosen = [review for review in reviews if review.move != game.start.pass_action]
    print(caption(game.final))
    for side in ("Black", "White"):
        own = [r for r in chosen if r.position.black_to_move == (side == "Black")]
        solved = [review.loss for review in own if review.exact]
        guessed = [review.loss for review in own if not review.exact]
        print(
            f"{side} lost {sum(solved):.0f} discs in {len(solved)} solved moves, "
            f"and about {sum(guessed):.0f} in {len(guessed)} estimated ones."
        )
    effort = "" if depth is None else f" at depth {depth}"
    print(f"Scores are the mover's. ~ marks an estimate{effort}; all others are exact.", flush=True)


def with_reviews(
    record: Record, reviews: list[Review], scores_only: bool, left_out: Notes
) -> Record:
    """A game with each move's score, and a mark and the best move where a move lost much.

    The comments and variations that it had are kept, but for the scores that are replaced.
    """
    root = tree_of(record, left_out)
    nodes, opening = list(main_line(root)), None
    for before, node, review in zip(nodes[:-1], nodes[1:], reviews, strict=True):
        words = re.sub(rf"\[%{SCORE} [^]]*\]", "", node.comment).strip()
        remarks = [_LEAVES_BOOK] if review.leaves_book else []
        if review.opening != opening:
            opening = review.opening
            remarks.insert(0, f"{opening} opening")
        if not scores_only and (remark := "; ".join(remarks)) not in words:
            words = f"{remark} {words}"
        node.comment = f"{_score_comment(review.score, review.exact)} {words}".strip()
        if _sign(review) and not scores_only:
            node.glyph = node.glyph or _sign(review)
            best = MOVE_TEXTS[review.position.size][review.best]
            if all(child.move != best for child in before.children):
                comment = _score_comment(review.best_score, review.exact)
                before.children.append(Node(node.color, best, comment))
    return replace(record, annotations=lambda _: root)


def _score_comment(score: float, exact: bool) -> str:
    return f"[%{SCORE} {score_text(score, exact).removeprefix('~')}]"


def _sign(review: Review) -> str:
    return "??" if review.loss >= _BLUNDER else "?" if review.loss >= _MISTAKE else ""


def _row(review: Review) -> tuple[object, ...]:
    before = review.position
    texts = MOVE_TEXTS[before.size]
    better = ["", "", ""]
    if review.loss:
        loss = score_text(review.loss, review.exact).replace("+", "")
        better = [texts[review.best], score_text(review.best_score, review.exact), loss]
    given_away = "win" if review.best_score > 0 else "draw"
    remark = f"gives away the {given_away}" if review.thrown else ""
    return (
        "" if review.move == before.pass_action else before.size**2 - 3 - before.empties,
        "Black" if before.black_to_move else "White",
        f"{texts[review.move]} {_sign(review)}",
        score_text(review.score, review.exact),
        *better,
        _LEAVES_BOOK if review.leaves_book else remark,
    )
