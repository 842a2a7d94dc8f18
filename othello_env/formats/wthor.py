"""WTHOR, the binary database of the French federation, with the name files beside it."""

import io
import struct
from collections.abc import Iterator
from functools import partial

from othello_env.errors import InputError, InvalidMoveError
from othello_env.formats.origin import File
from othello_env.formats.records import Entry, Record, bad_entry
from othello_env.formats.replay import STARTS, replay
from othello_env.formats.source import ByteSource, unpacked
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import PASS

_HEADER = struct.Struct("<4BIHH4B")
_GAME = struct.Struct("<3H2B60s")
_PLAYER_BYTES, _TOURNAMENT_BYTES = 20, 26
_DEFAULT_DEPTH = 22
_NO_SQUARE = 255
# Edax pads the moves with the code of its "no move", and gives an unfinished game -31 discs.
_PADDING, _UNFINISHED = bytes([0, 92]), 225
_CODES = {10 * (square // 8 + 1) + square % 8 + 1: square for square in range(PASS)}
_SQUARE_OF = bytes(_CODES.get(code, _NO_SQUARE) for code in range(256))


def is_wthor(head: bytes) -> bool:
    """Whether a file begins with a WTHOR header."""
    if len(head) < _HEADER.size:
        return False
    century, _, month, day, games, names, _, size, kind, _, _ = _HEADER.unpack_from(head)
    is_dated = 19 <= century <= 21 or (century == 0 and 0 < games + names < 2**24)
    return bool(is_dated and month <= 12 and day <= 31 and size in (0, 8, 10) and kind <= 1)


def entries(source: ByteSource, file: File, encoding: str | None) -> Iterator[Entry]:
    """Cut a `.wtb` file into its games. Names come from the name files beside it."""
    stream = io.BufferedReader(source)
    *_, games, names, year, size, kind, depth, _ = _HEADER.unpack(stream.read(_HEADER.size))
    if names and not games:
        raise InputError("it is a WTHOR file of names; give the .wtb file that lies beside it")
    if size == 10 or kind:
        held = "puzzles" if kind else "10x10 games"
        raise InputError(f"it is a WTHOR file of {held}; only 8x8 games can be read")
    players = _names(file, "jou", _PLAYER_BYTES, encoding or "latin-1")
    tournaments = _names(file, "trn", _TOURNAMENT_BYTES, encoding or "latin-1")
    parse = partial(_parse_game, year, depth or _DEFAULT_DEPTH, players, tournaments)
    for number in range(1, games + 1):
        data = stream.read(_GAME.size)
        if len(data) < _GAME.size:
            cause = f"the file is cut short: it holds {number - 1:,} of its {games:,} games"
            yield bad_entry(f"game {number}", cause)
            return
        yield f"game {number}", partial(parse, data)
    if stream.read(1):
        cause = f"the file goes on after the {games:,} games that its header counts"
        yield bad_entry(f"game {games + 1}", cause)


def theoretical_score(game: Game) -> tuple[Position, int] | None:
    """The position for which a WTHOR game gives a perfect-play score, and that score.

    None if the game has no such tags, or stops before that position.
    """
    if "TheoreticalEmpties" not in game.tags:
        return None
    margin = 2 * int(game.tags["TheoreticalBlackDiscs"]) - 64
    for position in game.positions():
        if position.empties == int(game.tags["TheoreticalEmpties"]):
            return position, margin if position.black_to_move else -margin
    return None


def _parse_game(
    year: int, depth: int, players: list[str], events: list[str], data: bytes
) -> Record:
    tournament, black, white, discs, theoretical, codes = _GAME.unpack(data)
    actions = codes.rstrip(_PADDING).translate(_SQUARE_OF)
    if (index := actions.find(_NO_SQUARE)) >= 0:
        raise InvalidMoveError(f"move {index + 1}: the byte {codes[index]} is not a square")
    if max(discs, theoretical) > 64 and not discs == theoretical == _UNFINISHED:
        raise InputError(f"Black cannot end with {max(discs, theoretical)} discs")
    tags = {
        "Event": _name(events, tournament),
        "Date": str(year),
        "Black": _name(players, black),
        "White": _name(players, white),
    }
    if discs != _UNFINISHED:
        tags["Result"] = f"{discs}-{64 - discs}"
        tags["TheoreticalEmpties"] = str(depth)
        tags["TheoreticalBlackDiscs"] = str(theoretical)
    return replay(actions, STARTS[8], tags)


def _name(names: list[str], index: int) -> str:
    # The name files grow, so a new game can point past the end of an old one.
    return names[index] if index < len(names) else f"#{index}"


def _names(file: File, extension: str, width: int, encoding: str) -> list[str]:
    for name in (f"{stem}.{extension}{end}" for stem in ("wthor", "wth") for end in ("", ".gz")):
        if opener := file.beside(name):
            with opener() as stream:
                data = io.BufferedReader(unpacked(stream)).read(_HEADER.size + width * 2**16)
            if not is_wthor(data):
                raise InputError(f"{name}, which lies beside it, is not a WTHOR file of names")
            starts = range(_HEADER.size, len(data) - width + 1, width)
            names = (data[at : at + width].partition(b"\0")[0] for at in starts)
            return [each.decode(encoding, "replace").strip() for each in names]
    return []
