"""The `Result` tag: Black's discs and White's (`34-30`), or just the winner (`1-0`)."""

import re
from typing import NamedTuple

from othello_env.formats.records import Notes, Record
from othello_env.formats.replay import replay
from othello_env.formats.tags import with_tags
from othello_env.game.position import Position
from othello_env.game.record import Game

TIME = "time"
# The ways to lose a game whatever its board says, by their letters in GGF and SGF.
FORFEITS = {"r": "resignation", "t": TIME}
_WINNER_OF = {"1-0": 1, "0-1": -1, "1/2-1/2": 0}


class Outcome(NamedTuple):
    """Black's margin. Unless `is_count`, only its sign is known."""

    margin: float
    is_count: bool = True
    forfeit: str | None = None

    @property
    def winner(self) -> int:
        """1 for Black, -1 for White, or 0."""
        return (self.margin > 0) - (self.margin < 0)

    def tags(self, size: int) -> dict[str, str]:
        """The `Result` tag, which has the discs if a board can end so, and any `Termination`."""
        black = (size**2 + self.margin) / 2
        if self.is_count and not self.forfeit and black in range(size**2 + 1):
            return {"Result": f"{black:.0f}-{size**2 - black:.0f}"}
        result = next(text for text, winner in _WINNER_OF.items() if winner == self.winner)
        return {"Result": result} | ({"Termination": self.forfeit} if self.forfeit else {})


def result_of(game: Game) -> Outcome | None:
    """What the tags say of the result, or else the last board if the game is over."""
    stated = stated_result(game.tags.get("Result", ""))
    if stated and stated.is_count:
        # Counts that no board can end with, like 33-30, give only a winner.
        return stated_result(stated.tags(game.size)["Result"])
    if stated and stated.winner and game.tags.get("Termination") in FORFEITS.values():
        return stated._replace(forfeit=game.tags["Termination"])
    counted = _board_result(replay(game.moves, game.start).position)
    return counted if counted and (not stated or stated.winner == counted.winner) else stated


def tags_with_result(game: Game) -> dict[str, str]:
    """The game's tags, with a `Result` from the board if it is over and has none."""
    outcome = None if "Result" in game.tags else result_of(game)
    return {**game.tags, **(outcome.tags(game.size) if outcome else {})}


def with_result(record: Record, claimed: Outcome | None, notes: Notes) -> Record:
    """A game with its result tagged. The board outranks a claim, unless that is a forfeit."""
    final, outcome = record.position, claimed
    if not (claimed and claimed.forfeit):
        outcome = _board_result(final) or claimed
    if claimed and claimed != outcome:
        _note_if_wrong(final, claimed.tags(final.size)["Result"], notes)
    return with_tags(record, outcome.tags(final.size), notes) if outcome else record


def check_result(record: Record, notes: Notes) -> None:
    """Note a `Result` tag that the last board contradicts, unless the game was forfeited."""
    tags = record.game.tags if record.game else {}
    if "Result" in tags and tags.get("Termination", "normal").lower() == "normal":
        _note_if_wrong(record.position, tags["Result"].strip(), notes)


def _note_if_wrong(final: Position, text: str, notes: Notes) -> None:
    black, white = final.black.bit_count(), final.white.bit_count()
    if text == f"{black}-{white}":
        return
    if (stated := stated_result(text)) and (counted := _board_result(final)):
        # Some programs give the empty squares to nobody.
        accepted = (counted.margin, black - white) if stated.is_count else (counted.winner,)
        if stated.margin not in accepted:
            notes.doubt_result(text, counted.tags(final.size)["Result"])


def stated_result(text: str) -> Outcome | None:
    """What a `Result` tag says, whatever the board does."""
    if text.strip() in _WINNER_OF:
        return Outcome(_WINNER_OF[text.strip()], is_count=False)
    counts = re.fullmatch(r"([0-9]{1,2})-([0-9]{1,2})", text.strip())
    return Outcome(int(counts[1]) - int(counts[2])) if counts else None


def _board_result(final: Position) -> Outcome | None:
    if not final.is_over:
        return None
    return Outcome(final.score if final.black_to_move else -final.score)
