"""Where input comes from: a file, a folder, a zip, standard input, or the argument itself."""

import io
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from othello_env.errors import InputError, excerpt
from othello_env.formats.source import ZIP_MAGIC, Allowance

MAX_FILES = 100_000
MAX_ZIP_BYTES = 2**30
# Games pack about tenfold, so a zip that unpacks much further is a bomb, unless it is tiny.
MAX_ZIP_RATIO, _TINY_ZIP_BYTES = 200, 2**24
# What a file manager leaves, and WTHOR's files of names, which are read with their games.
_NOT_GAMES = re.compile(r"(?i)\..*|__MACOSX|Thumbs\.db|desktop\.ini|.*\.(?:jou|trn)(?:\.gz)?")
_ZIP_DAMAGE = (zipfile.BadZipFile, NotImplementedError, ValueError, EOFError, OSError)

Opener = Callable[[], AbstractContextManager[Any]]


class File(NamedTuple):
    """One file to read. `beside` finds another in its folder, by a name in lower case."""

    name: str
    open: Opener
    beside: Callable[[str], Opener | None]
    allowance: Allowance
    is_named: bool  # False for one that was only found in a folder or a zip


class Origin:
    """An input, with a `name` for messages, and a `path` if it is on disk.

    A string that names no file is the input itself if `is_input` holds for it; `expected` says in
    words what that would take.
    """

    def __init__(
        self, source: str | os.PathLike[str], is_input: Callable[[str], bool], expected: str
    ) -> None:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"expected a file's path or text, not {excerpt(source)}")
        self.path: Path | None = None
        self.text: str | None = None
        self._expected = expected
        if source == "-":
            self.name = "standard input"
        # Unlike Path.exists, this does not raise for a text too long to be a name.
        elif isinstance(source, str) and not os.path.exists(source) and is_input(source):  # noqa: PTH110
            self.name, self.text = "the input text", source
        else:
            self.name, self.path = os.fspath(source), Path(source)

    def open(self, path: Path | None = None) -> AbstractContextManager[Any]:
        """The binary stream. Leaving the context does not close standard input."""
        path = path or self.path
        if self.text is not None:
            return io.BytesIO(self.text.encode(errors="replace"))
        if path is None:
            return nullcontext(sys.stdin.buffer if sys.stdin else io.BytesIO())
        try:
            return path.open("rb")
        except FileNotFoundError:
            cause = f"no such file, and it is not {self._expected}"
        except (OSError, ValueError) as error:
            cause = "it is a folder" if os.path.isdir(path) else str(error.args[-1])  # noqa: PTH112
        raise InputError(f"{excerpt(str(path), 300)}: {cause}")

    def files(self, name: str, allowance: Allowance) -> Iterator[File]:
        """Each file of the input, with names that begin with `name`."""
        if not self.name:
            raise InputError("the input is an empty string")
        if self.path is None:
            yield File(name, self.open, lambda _: None, allowance, True)
            return
        for path in files_in(self.path):
            is_named = path == self.path
            shown = name if is_named else str(Path(name, path.relative_to(self.path)))
            if _is_zip(path):
                yield from _zipped(path, shown, allowance, is_named)
            else:
                beside = partial(_beside, path.parent)
                yield File(shown, partial(self.open, path), beside, allowance, is_named)


def files_in(path: Path) -> list[Path]:
    """The files to read in a folder and its subfolders, in order. Any other path gives itself."""
    if not os.path.isdir(path):  # noqa: PTH112
        return [path]
    found: list[Path] = []
    for folder, folders, names in os.walk(path, onerror=_refuse_folder):
        folders[:] = [name for name in folders if not _NOT_GAMES.fullmatch(name)]
        found += [Path(folder, name) for name in names if not _NOT_GAMES.fullmatch(name)]
        if len(found) > MAX_FILES:
            raise InputError(f"{path} is over the limit of {MAX_FILES:,} files")
    return sorted(filter(Path.is_file, found), key=lambda file: _in_order(file.as_posix()))


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}")


def _in_order(name: str) -> tuple[str, str]:
    """The key that sorts `game2` before `game10`."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), name), name


def _beside(folder: Path, name: str) -> Opener | None:
    with suppress(OSError):
        for path in folder.iterdir():
            if path.name.lower() == name and path.is_file():
                return partial(path.open, "rb")
    return None


def _is_zip(path: Path) -> bool:
    with suppress(OSError, ValueError):
        if path.is_file():  # A look into a pipe would use its bytes up.
            with path.open("rb") as file:
                return file.read(4) in ZIP_MAGIC
    return False


def _zipped(path: Path, name: str, allowance: Allowance, is_named: bool) -> Iterator[File]:
    try:
        archive = zipfile.ZipFile(path)
    except _ZIP_DAMAGE as error:
        raise InputError(f"{name}: the zip archive is damaged or cut short ({error})") from None
    with archive:
        members = sorted(archive.infolist(), key=lambda each: _in_order(each.filename))
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            # A spreadsheet is a zip too. Read as one file, it is refused as what it is.
            yield File(name, partial(path.open, "rb"), lambda _: None, allowance, is_named)
            return
        if len(members) > MAX_FILES:
            raise InputError(f"{name} is over the limit of {MAX_FILES:,} files")
        limit = min(max(MAX_ZIP_RATIO * path.stat().st_size, _TINY_ZIP_BYTES), MAX_ZIP_BYTES)
        # The sizes that it states are checked at once, and the true ones as they are read.
        own = Allowance(min(limit, allowance.limit - allowance.used))
        if sum(member.file_size for member in members) > own.limit:
            most = f"{own.limit / 2**20:,.0f} MB"
            raise InputError(f"{name} is over the limit of {most} for this zip, once unpacked")
        lowered = {str(PurePosixPath(each.filename)).lower(): each for each in members}

        def beside(folder: PurePosixPath, wanted: str) -> Opener | None:
            if member := lowered.get(str(folder / wanted).lower()):
                return partial(_open_member, archive, member)
            return _beside(path.parent, wanted)

        for member in members:
            inner = PurePosixPath(member.filename)
            is_folder = member.filename.endswith("/")
            if not is_folder and not any(map(_NOT_GAMES.fullmatch, inner.parts)):
                shown = str(inner) if str(inner).isprintable() else ascii(str(inner))
                opener = partial(_open_member, archive, member)
                yield File(f"{name}/{shown}", opener, partial(beside, inner.parent), own, False)
        allowance.spend(own.used)


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> AbstractContextManager[Any]:
    # Python unpacks the other methods without a bound on memory.
    is_usual = member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    if member.flag_bits & 1 or not is_usual:
        raise InputError("it has a password or an unusual compression; unpack the zip first")
    try:
        return archive.open(member)
    except _ZIP_DAMAGE as error:
        raise InputError(f"the zip archive is damaged or cut short ({error})") from None
