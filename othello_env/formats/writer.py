"""Writing games and positions in any format but WTHOR."""

import gzip
import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from othello_env._runtime.files import atomic_path
from othello_env.errors import InputError, excerpt, require_choice
from othello_env.formats import ggf, jsonl, obf, pgn, sgf, transcript
from othello_env.formats.records import Record
from othello_env.formats.replay import replay
from othello_env.game.position import as_position
from othello_env.game.record import Game
from othello_env.game.squares import parse_move

_WRITERS: dict[str, Callable[[Record], str]] = {
    "transcript": lambda record: transcript.write_game(record.as_game()),
    "ggf": lambda record: ggf.write_game(record.as_game()),
    "pgn": lambda record: pgn.write_game(record.as_game()),
    "sgf": lambda record: sgf.write_game(record.as_game()),
    "jsonl": jsonl.write_record,
    "obf": obf.write_record,
}
FORMATS = tuple(_WRITERS)
_FORMAT_OF = {f".{name}": name for name in FORMATS} | {".txt": "transcript"}


def game_text(game: Game | Record, format: str) -> str:
    """The text of one game or record. It ends with a line break, so texts can be joined."""
    write = _WRITERS[require_choice("format", format, FORMATS)]
    if isinstance(game, Game):
        # Anyone can build a Game, and its constructor checks nothing.
        tags = {str(name): str(value) for name, value in game.tags.items() if value is not None}
        start = as_position(game.start)
        game = replay([parse_move(move, start.size) for move in game.moves], start, tags)
    elif not isinstance(game, Record):
        raise InputError(f"expected a Game or a Record, not {excerpt(game)}")
    return write(game) + "\n"


def format_of(path: Path) -> str:
    """The format that a file's extension names."""
    extension = Path(path.name.lower().removesuffix(".gz")).suffix
    if extension not in _FORMAT_OF:
        raise InputError(f"{path}: the extension names no format; give one of {', '.join(FORMATS)}")
    return _FORMAT_OF[extension]


def write_games(
    games: Iterable[Game | Record],
    path: str | os.PathLike[str],
    format: str | None = None,
    overwrite: bool = False,
) -> int:
    """Write games or records to a file in UTF-8, and return how many.

    `format` is `transcript`, `ggf`, `pgn`, `sgf`, `jsonl` or `obf`; by default the extension
    names it. A name that ends in `.gz` is compressed. The file appears only once it is whole.
    """
    path = Path(path)
    format = format_of(path) if format is None else require_choice("format", format, FORMATS)
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; name another file, or pass overwrite=True")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    count = 0
    with atomic_path(path, overwrite) as scratch, ExitStack() as stack:
        file: Any = stack.enter_context(scratch.open("wb"))
        if path.suffix.lower() == ".gz":
            # With no name or time in its header, the same games give the same bytes.
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
        for game in games:
            file.write(game_text(game, format).encode(errors="replace"))
            count += 1
    return count
