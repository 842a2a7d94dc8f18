"""A game as Othello Quest gives it in JSON."""

import msgspec

from othello_env.formats import transcript
from othello_env.formats.notes import Notes
from othello_env.formats.records import Record, require_board
from othello_env.formats.replay import STARTS, replay_written


class _Player(msgspec.Struct):
    name: str | None = None


class _Turn(msgspec.Struct):
    move: str | None = msgspec.field(name="m", default=None)
    status: str | None = msgspec.field(name="s", default=None)


class _Play(msgspec.Struct):
    moves: list[_Turn]
    size: int = 8
    opening: str | None = msgspec.field(name="startPos", default=None)


class QuestGame(msgspec.Struct):
    """The parts of the object that are read. Black is the first player."""

    position: _Play
    players: list[_Player] = []


def parse_game(game: QuestGame, notes: Notes, size: int) -> Record:
    """The record of one game."""
    play = game.position
    require_board(play.size, size)
    opening = transcript.parse_transcript(play.opening or "", STARTS[size]).as_game().moves
    words = ["pass" if turn.move == "-" else turn.move for turn in play.moves if turn.move]
    for turn in play.moves:
        if turn.status:
            notes.pass_over("status mark", turn.status)
    named = zip(("Black", "White"), game.players, strict=False)
    tags = {color: player.name for color, player in named if player.name}
    return replay_written([*opening, *words], STARTS[size], tags)
