"""Reading what was pasted or opened in the page."""

import io
import itertools
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import InputError
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.formats.source import unpacked
from othello_env.game.position import Position
from othello_env.game.record import Game

MAX_MEGABYTES = 16
MAX_GAMES = 20_000
_FAULTS_SHOWN = 3


def read_upload(
    name: str, data: bytes, size: int | None, beside: Mapping[Literal["jou", "trn"], bytes]
) -> dict[str, Any]:
    """The games in `data`, and notes on what was passed over. With no `size`, each is tried.

    `name` serves in messages alone. `beside` holds WTHOR's files of names, by extension.
    """
    _require_small(name, data)
    with tempfile.TemporaryDirectory(prefix="othello-") as folder:
        # Given a string, the reader would open the file that it names. This path is our own.
        path = Path(folder, "upload")
        path.write_bytes(data)
        for extension, names in beside.items():
            Path(folder, f"wthor.{extension}").write_bytes(names)
        refusals = []
        for tried in (size,) if size else (None, 6, 4):
            try:
                return _read(path, name, tried)
            except InputError as refusal:
                refusals.append(refusal)
    raise max(refusals, key=_moves_read)


def game_key(game: Game) -> dict[str, Any]:
    """What the page sends to name a game, and keeps in its address."""
    is_usual = game.start == Position.initial(game.size)
    return {
        "size": game.size,
        "start": "" if is_usual else str(game.start),
        "transcript": game.transcript,
        "tags": {_encodable(name): _encodable(value) for name, value in game.tags.items()},
    }


def _require_small(name: str, data: bytes) -> None:
    most = MAX_MEGABYTES * 2**20
    try:
        content = io.BufferedReader(unpacked(io.BytesIO(data))).read(most + 1)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if max(len(data), len(content)) > most:
        raise InputError(f"{name} is over the limit of {MAX_MEGABYTES} MB, once unpacked")


def _read(path: Path, name: str, size: int | None) -> dict[str, Any]:
    faults: list[str] = []

    def note_fault(message: str) -> None:
        raise_if_cancelled()
        if len(faults) < _FAULTS_SHOWN:
            faults.append(message)

    reader = Reader(path, skip_bad=True, on_bad=note_fault, size=size)
    reader.name, reader.size_hint = name, "choosing {0}x{0}"
    try:
        games = [_listed(record) for record in itertools.islice(reader, MAX_GAMES + 1)]
    except InputError:
        if faults and not reader.count:
            raise InputError(faults[0]) from None
        raise
    notes = [*faults, *filter(None, [reader.summary()])]
    if len(games) > MAX_GAMES:
        notes.append(f"only the first {MAX_GAMES:,} games are listed")
    return {"games": games[:MAX_GAMES], "notes": notes}


def _listed(record: Record) -> dict[str, Any]:
    raise_if_cancelled()
    last = record.position
    discs = f"{last.black.bit_count()}-{last.white.bit_count()}"
    return {
        **game_key(record.as_game()),
        "ending": discs if last.is_over else f"{last.empties} empty",
    }


def _moves_read(refusal: InputError) -> int:
    """The board on which a faulty game gets furthest is the one that was meant."""
    found = re.search(r": move (\d{1,9}):", str(refusal))
    return int(found[1]) if found else 1


def _encodable(text: str) -> str:
    # JSON Lines can hold half of a surrogate pair, which an address cannot.
    return text.encode(errors="replace").decode()
