"""From bytes as people save them to numbered lines: compression, encodings and size limits."""

import bz2
import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from othello_env.errors import InputError
from othello_env.formats.notes import UNHEARD, Notes

MAX_LINE = 2**20
MAX_RECORD = 2**21
MAX_RECORD_LINES = 100_000
MAX_NESTING = 1000
HEAD_BYTES = 16

Line: TypeAlias = tuple[int, str]

_FOREIGN = {
    b"PK\x03\x04": "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip or bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip or bzip2",
    b"\x1f\x8b": "compressed twice; unpack it once",
    b"PAR1": "a Parquet file, not a file of games or positions",
}
# A spreadsheet's error, such as #N/A, stands where data should, and so is no comment.
_REMARK = re.compile(r"\s*(?:$|#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)|%|//|```)")


class ByteSource(io.RawIOBase):
    """A stream whose first bytes can be looked at, even if it is a pipe."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream
        self.head = b""
        while len(self.head) < HEAD_BYTES and (more := self._next(HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._next(len(buffer))
        self._unread = self._unread[len(data) :]
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            return bytes(self._stream.read1(size))
        except (EOFError, zlib.error, OSError) as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise
            raise InputError(f"the compressed data is damaged or cut short ({error})") from None


def unpacked(stream: Any) -> ByteSource:
    """The content of a binary stream, through gzip or bzip2 if it is compressed."""
    source = ByteSource(stream)
    if source.head.startswith(b"\x1f\x8b"):
        return ByteSource(gzip.GzipFile(fileobj=io.BufferedReader(source)))
    if re.match(rb"BZh[1-9](1AY&SY|\x17rE8P)", source.head):
        return ByteSource(bz2.BZ2File(io.BufferedReader(source)))
    return source


class Decoded(str):
    """A line that is not ASCII, with its bytes, for a format that declares its own encoding."""

    data: bytes


def decode(data: bytes) -> str:
    """The text of a line in UTF-8 or Windows-1252, of which Latin-1's letters are a part."""
    import ftfy

    return ftfy.guess_bytes(data)[0]


def is_remark(text: str) -> bool:
    """Whether a line is blank or a comment."""
    return _REMARK.match(text) is not None


class Lines:
    """Numbered lines without their ends. Lines that were read too early can be put back.

    `notes` is where a format tells what it passes over, and `size` the board whose games are read.
    """

    def __init__(self, source: ByteSource, notes: Notes = UNHEARD, size: int = 8) -> None:
        self.notes, self.size = notes, size
        for magic, kind in _FOREIGN.items():
            if source.head.startswith(magic):
                raise InputError(f"it is {kind}")
        # This finds where lines end. What the bytes of a line mean is left to `decode`.
        encoding = json.detect_encoding(source.head)
        self._text = io.TextIOWrapper(io.BufferedReader(source), encoding, "surrogateescape")
        self._returned: list[Line] = []
        self._number = self._record_start = self._record_size = 0

    def __iter__(self) -> Iterator[Line]:
        return self

    def __next__(self) -> Line:
        if self._returned:
            return self._returned.pop()
        try:
            text = self._text.readline(MAX_LINE + 1)
            data = b"" if text.isascii() else text.encode(errors="surrogateescape")
            text = decode(data) if data else text
        except UnicodeError as error:
            raise InputError(f"it is not a text file, or is damaged ({error})") from None
        if not text:
            raise StopIteration
        self._number += 1
        self._record_size += len(text)
        text = text.removesuffix("\n")
        if "\0" in text:
            raise InputError(f"line {self._number} holds a NUL byte: this is not a text file")
        if len(text) > MAX_LINE:
            raise InputError(f"line {self._number} is over the limit of {MAX_LINE:,} characters")
        if self._record_size > MAX_RECORD or self._number - self._record_start > MAX_RECORD_LINES:
            raise InputError(
                f"by line {self._number}, one record is over the limit of {MAX_RECORD:,} "
                f"characters or {MAX_RECORD_LINES:,} lines"
            )
        # Files joined with `cat` have byte-order marks inside, and DOS files end with Ctrl-Z.
        text = text.strip("\ufeff\x1a")
        if data and self._text.encoding == "utf-8":
            text = Decoded(text)
            text.data = data.rstrip(b"\n\x1a").removeprefix(codecs.BOM_UTF8)
        return self._number, text

    def put_back(self, lines: Iterable[Line]) -> None:
        """Make these, in order, the next lines."""
        self._returned += reversed(list(lines))

    def start_record(self) -> None:
        """Begin counting towards the limit on a record's size afresh."""
        self._record_start, self._record_size = self._number, 0
