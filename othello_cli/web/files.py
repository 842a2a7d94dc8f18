"""Games on their way into a page: from an upload, in a link, or in a review page of their own.

Nothing here needs the web extra.
"""

import itertools
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlencode

from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import InputError
from othello_env.formats.reader import Reader
from othello_env.formats.records import Record
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.pages import render, timeline

PAGE = Path(__file__).with_name("page")
MAX_MEGABYTES = 16
MAX_GAMES = 20_000
_FAULTS_SHOWN = 3


def read_upload(
    name: str,
    data: bytes,
    size: int,
    encoding: str | None,
    beside: Mapping[Literal["jou", "trn"], bytes],
) -> tuple[list[Record], list[str]]:
    """The games in `data`, and notes on what was passed over. Bare moves are played on `size`.

    `name` serves in messages alone. `beside` holds WTHOR's files of names, by extension.
    """
    with tempfile.TemporaryDirectory(prefix="othello-") as folder:
        # Given a string, the reader would open the file that it names. This path is our own.
        path = Path(folder, "upload")
        path.write_bytes(data)
        for extension, names in beside.items():
            Path(folder, f"wthor.{extension}").write_bytes(names)
        return _read(path, name, size, encoding)


def game_key(game: Game) -> dict[str, Any]:
    """What the page sends to name a game, and keeps in its address."""
    is_usual = game.start == Position.initial(game.size)
    return {
        "size": game.size,
        "start": "" if is_usual else str(game.start),
        "transcript": game.transcript,
        "tags": {_encodable(name): _encodable(value) for name, value in game.tags.items()},
    }


def link_fragment(game: Game) -> str:
    """The end of a link that opens a game in Review, or a position in Analyse.

    >>> link_fragment(Game.from_moves(["e4", "e3"], size=6))
    '#size=6&moves=e4e3&mode=review'
    """
    key = game_key(game)
    fields = {
        "size": game.size,
        "start": key["start"],
        "moves": game.transcript,
        "mode": "review" if game.moves else "analyse",
        **{f"tag.{name}": value for name, value in key["tags"].items()},
    }
    return "#" + urlencode({name: value for name, value in fields.items() if value})


def review_page(reviewed: Iterable[tuple[int, Game, list[dict[str, Any]]]]) -> str:
    """A self-contained page, from each game's number in its file, the game and `signed_rows`."""
    games = [{**timeline(game), "number": number, "rows": rows} for number, game, rows in reviewed]
    return render(PAGE / "reviewed.html", games=games)


def _read(path: Path, name: str, size: int, encoding: str | None) -> tuple[list[Record], list[str]]:
    faults: list[str] = []
    games: list[Record] = []

    def note_fault(message: str) -> None:
        raise_if_cancelled()
        if len(faults) < _FAULTS_SHOWN:
            faults.append(message)

    reader = Reader(path, True, note_fault, size, encoding, max_bytes=MAX_MEGABYTES * 2**20)
    reader.name = name
    reader.size_hint, reader.encoding_hint = "choosing {0}x{0}", "the Encoding field"
    try:
        for record in itertools.islice(reader, MAX_GAMES + 1):
            raise_if_cancelled()
            games.append(record)
    except InputError:
        if faults and not reader.count:
            raise InputError(faults[0]) from None
        # A small board is always one that the records state, so reading on it is no guess.
        if reader.other_sizes in ({4}, {6}) and not reader.count:
            return _read(path, name, min(reader.other_sizes), encoding)
        raise
    notes = list(faults)
    if summary := reader.summary():
        notes.append(summary)
    if len(games) > MAX_GAMES:
        notes.append(f"only the first {MAX_GAMES:,} games are listed and counted")
    return games[:MAX_GAMES], notes


def listed(record: Record) -> dict[str, Any]:
    """A game as the Open dialog lists it."""
    last = record.position
    discs = f"{last.black.bit_count()}-{last.white.bit_count()}"
    return {
        **game_key(record.as_game()),
        "ending": discs if last.is_over else f"{last.empties} empty",
    }


def _encodable(text: str) -> str:
    # JSON Lines can hold half of a surrogate pair, which an address cannot.
    return text.encode(errors="replace").decode()
