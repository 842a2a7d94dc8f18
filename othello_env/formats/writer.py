"""Writing games and positions in any format but WTHOR."""

import gzip
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path

from othello_env._runtime.files import atomic_path
from othello_env.errors import InputError, excerpt, require_choice
from othello_env.formats import ggf, jsonl, obf, pgn, sgf, transcript
from othello_env.formats.annotations import leave_out, tree_of
from othello_env.formats.records import IGNORED, Notes, Record
from othello_env.formats.replay import replay
from othello_env.game.position import as_position
from othello_env.game.record import Game
from othello_env.game.squares import parse_move

_WRITERS: dict[str, Callable[[Record, Notes], str]] = {
    "transcript": lambda record, _: transcript.write_game(record.as_game()),
    "ggf": ggf.write_record,
    "pgn": pgn.write_record,
    "sgf": sgf.write_record,
    "jsonl": lambda record, _: jsonl.write_record(record),
    "obf": lambda record, _: obf.write_record(record),
}
_TAGS_HELD = {"transcript": (), "obf": (), "ggf": ggf.TAG_OF.values(), "sgf": sgf.TAG_OF.values()}
FORMATS = tuple(_WRITERS)
_FORMAT_OF = {f".{name}": name for name in FORMATS} | {".txt": "transcript"}


def game_text(game: Game | Record, format: str, left_out: Notes = IGNORED) -> str:
    """The text of one game or record. It ends with a line break, so texts can be joined.

    What the format cannot hold is counted in `left_out`.
    """
    write = _WRITERS[require_choice("format", format, FORMATS)]
    if isinstance(game, Game):
        # Anyone can build a Game, and its constructor checks nothing.
        tags = {str(name): str(value) for name, value in game.tags.items() if value is not None}
        start = as_position(game.start)
        game = replay([parse_move(move, start.size) for move in game.moves], start, tags)
    elif not isinstance(game, Record):
        raise InputError(f"expected a Game or a Record, not {excerpt(game)}")
    if left_out is not IGNORED:
        _count_losses(game, format, left_out)
    return write(game, left_out) + "\n"


def _count_losses(record: Record, format: str, left_out: Notes) -> None:
    if record.annotations is not None and format not in ("ggf", "pgn", "sgf"):
        leave_out(tree_of(record, left_out), left_out)
    if format not in ("obf", "jsonl"):
        left_out.pass_over("score", *obf.write_scores(record).replace(";", "").split())
    if record.tactic is not None and format != "jsonl":
        left_out.pass_over("tactic", record.tactic.goal)
    if record.game is not None and format in _TAGS_HELD:
        # A result is held by GGF and SGF, and by the last board of a finished game.
        has_result = format in ("ggf", "sgf") or record.position.is_over
        held = [*_TAGS_HELD[format], *(("Result", "Termination") if has_result else ())]
        left_out.pass_over("tag", *(tag for tag in record.game.tags if tag not in held))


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

    >>> write_games([Game.from_moves(["f5", "d6"])], "opening.pgn")
    1
    """
    path = Path(path)
    chosen = format_of(path) if format is None else require_choice("format", format, FORMATS)
    return write_texts((game_text(game, chosen) for game in games), path, overwrite)


def require_writable(path: Path, overwrite: bool, remedy: str = "pass overwrite=True") -> None:
    """Refuse, before any work is done, a path at which no file can be put."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not an ordinary file")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists; name another file, or {remedy}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: its folder cannot be written to")


def write_texts(texts: Iterable[str], path: Path, overwrite: bool) -> int:
    """Write texts one after another as a file that appears whole, and return how many."""
    require_writable(path, overwrite)
    count = 0
    # Until the last text has come the file has no name, so that being killed leaves nothing.
    with tempfile.TemporaryFile(dir=path.parent) as nameless:
        is_packed = path.suffix.lower() == ".gz"
        # With no name or time in its header, the same games give the same bytes.
        with (
            gzip.GzipFile("", "wb", 6, nameless, mtime=0)
            if is_packed
            else nullcontext(nameless) as file
        ):
            for text in texts:
                file.write(text.encode(errors="replace"))
                count += 1
        nameless.seek(0)
        with atomic_path(path, overwrite) as scratch, scratch.open("wb") as target:
            shutil.copyfileobj(nameless, target)
    return count
