"""The `Result` tag: Black's discs and White's (`34-30`), or just the winner (`1-0`)."""

import re
from dataclasses import dataclass

from othello_env.formats.records import Notes, Record
from othello_env.formats.replay import replay
from othello_env.formats.tags import with_tags
from othello_env.game.position import Position
from othello_env.game.record import Game

RESIGNATION, TIME = "resignation", "time"
_WINNER_TEXTS = {1: "1-0", -1: "0-1", 0: "1/2-1/2"}
_WINNER_OF = {text: winner for winner, text in _WINNER_TEXTS.items()}
_COUNTS = re.compile(r"([0-9]{1,2})-([0-9]{1,2})")


@dataclass(frozen=True)
class GameResult:
    """`winner` is 1 for Black, -1 for White or 0.

    `margin` is Black's, where it is known, and `size` that of the board on which it was counted.
    """

    winner: int
    margin: int | None = None
    termination: str | None = None
    size: int = 8

    @classmethod
    def by(cls, margin: float, termination: str | None = None, size: int = 8) -> "GameResult":
        """The result for Black's margin, which is kept if a board can end with it."""
        is_count = termination is None and abs(margin) <= size * size and margin % 2 == 0
        winner = (margin > 0) - (margin < 0)
        return cls(winner, int(margin), None, size) if is_count else cls(winner, None, termination)

    def tags(self) -> dict[str, str]:
        """The `Result` tag, and `Termination` for a game lost by resignation or on time."""
        if self.margin is not None:
            black = (self.size**2 + self.margin) // 2
            return {"Result": f"{black}-{self.size**2 - black}"}
        ending = {"Termination": self.termination} if self.termination else {}
        return {"Result": _WINNER_TEXTS[self.winner], **ending}


def result_of(game: Game) -> GameResult | None:
    """What the tags say of the result, or else the last board if the game is over."""
    result = game.tags.get("Result", "").strip()
    winner = _WINNER_OF.get(result)
    if winner is None and (counts := _COUNTS.fullmatch(result)):
        return GameResult.by(int(counts[1]) - int(counts[2]), size=game.size)
    termination = game.tags.get("Termination")
    if winner and termination in (RESIGNATION, TIME):
        return GameResult(winner, None, termination)
    on_board = _on_board(replay(game.moves, game.start).position)
    if on_board is not None and winner in (None, on_board.winner):
        return on_board
    return None if winner is None else GameResult(winner)


def tags_with_result(game: Game) -> dict[str, str]:
    """The game's tags, with a `Result` from the board if it is over and has none."""
    outcome = None if "Result" in game.tags else result_of(game)
    return {**game.tags, **(outcome.tags() if outcome else {})}


def with_result(record: Record, claimed: GameResult | None, notes: Notes) -> Record:
    """A game with its result tagged. The board outranks a claim, unless that is a forfeit."""
    forfeit = claimed is not None and claimed.termination is not None
    outcome = claimed if forfeit else _on_board(record.position) or claimed
    if outcome is None:
        return record
    if claimed is not None and claimed != outcome:
        _compare(record.position, claimed.tags()["Result"], notes)
    return with_tags(record, outcome.tags(), notes)


def check_result(record: Record, notes: Notes) -> None:
    """Note a `Result` tag that the last board contradicts, unless the game was forfeited."""
    tags = record.game.tags if record.game else {}
    if "Result" in tags and tags.get("Termination", "normal").lower() == "normal":
        _compare(record.position, tags["Result"].strip(), notes)


def _compare(final: Position, stated: str, notes: Notes) -> None:
    black, white = final.black.bit_count(), final.white.bit_count()
    if stated == f"{black}-{white}" or (counted := _on_board(final)) is None:
        return
    if stated in _WINNER_OF:
        is_true = _WINNER_OF[stated] == counted.winner
    elif counts := _COUNTS.fullmatch(stated):
        # Some programs give the empty squares to nobody.
        is_true = int(counts[1]) - int(counts[2]) in (counted.margin, black - white)
    else:
        return
    if not is_true:
        notes.doubt_result(stated, counted.tags()["Result"])


def _on_board(final: Position) -> GameResult | None:
    if not final.is_over:
        return None
    return GameResult.by(final.score if final.black_to_move else -final.score, size=final.size)
