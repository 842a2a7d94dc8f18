"""From bytes as people save them to numbered lines: compression, encodings and size limits."""

import bz2
import codecs
import gzip
import io
import json
import math
import re
import unicodedata
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from othello_env.errors import InputError, excerpt
from othello_env.formats.records import NoGamesError, Notes

MAX_LINE = 2**20
MAX_RECORD = 2**21
MAX_RECORD_LINES = 100_000
MAX_NESTING = 1000
ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
_HEAD_BYTES = 16

Line: TypeAlias = tuple[int, str]

_FOREIGN: dict[bytes | tuple[bytes, ...], str] = {
    ZIP_MAGIC: "a zip archive or a spreadsheet; unpack it, or save it as CSV",
    b"\xfd7zXZ": "compressed with xz; unpack it, or use gzip or bzip2",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it, or use gzip or bzip2",
    b"\x1f\x8b": "compressed twice; unpack it once",
    b"PAR1": "a Parquet file, not a file of games or positions",
}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Programs write Windows' larger set under the name of the standard one.
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "big5": "cp950"}
_SUPERSETS["euc_kr"] = "cp949"
# A spreadsheet's error, such as #N/A, stands where data should, and so is no comment.
_COMMENT = re.compile(r"\s*(?:$|#(?!N/A|NAME\?|(?:DIV/0|NULL|NUM|REF|VALUE)!)|%|//|```)")
_MARK_AND_SPACE = re.compile(r"\s*+(?:#++|%++|//++) ++(?=[^\s,;|])")
_RULED_LINE = re.compile(r"[-=+_,;|\s]*+")
_LOOKALIKES = {
    "-": "\u2212\u2013\u2010\u2011\u2500\u2501\u2550",
    "|": "\u2502\u2503\u2551",
    "+": "\u250c\u2510\u2514\u2518\u251c\u2524\u252c\u2534\u253c",
    ".": "\u00b7\U0001f7e9",
    "X": "\u25cf\u26ab",
    "O": "\u25cb\u25ef\u26aa",
    "": "\ufe0f\u200b",
}
_PLAIN = {ord(sign): plain for plain, signs in _LOOKALIKES.items() for sign in signs}


@dataclass
class Allowance:
    """How many unpacked bytes may be read, in all."""

    limit: float = math.inf
    used: int = 0

    def spend(self, count: int) -> None:
        """Count bytes, and refuse those past the limit."""
        self.used += count
        if self.used > self.limit:
            raise InputError(f"it is over the limit of {self.limit / 2**20:,.0f} MB, once unpacked")


class ByteSource(io.RawIOBase):
    """A stream whose first bytes can be looked at, even if it is a pipe."""

    def __init__(self, stream: Any, allowance: Allowance | None = None) -> None:
        self._stream, self._allowance = stream, allowance or Allowance()
        self.head, self.count, self.is_pipe = b"", 0, not stream.seekable()
        while len(self.head) < _HEAD_BYTES and (more := self._next(_HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = self.head

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._unread[: len(buffer)] or self._next(len(buffer))
        self._unread = self._unread[len(data) :]
        self.count += len(data)
        self._allowance.spend(len(data))
        buffer[: len(data)] = data
        return len(data)

    def _next(self, size: int) -> bytes:
        try:
            return bytes(self._stream.read1(size))
        except (EOFError, zlib.error, zipfile.BadZipFile, OSError) as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise
            raise InputError(f"the compressed data is damaged or cut short ({error})") from None


def unpacked(stream: Any, allowance: Allowance | None = None) -> ByteSource:
    """The content of a binary stream, through gzip or bzip2 if it is compressed."""
    source = ByteSource(stream)
    content: Any = io.BufferedReader(source)
    if source.head.startswith(b"\x1f\x8b"):
        content = gzip.GzipFile(fileobj=content)
    elif re.match(rb"BZh[1-9](1AY&SY|\x17rE8P)", source.head):
        content = bz2.BZ2File(content)
    result = ByteSource(content, allowance)
    result.is_pipe = source.is_pipe
    return result


def require_encoding(name: str) -> str:
    """Python's name for an encoding of text."""
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        examples = "utf-8, shift_jis, gbk or cp1251"
        raise InputError(f"unknown encoding {excerpt(name)}; name one such as {examples}") from None
    name = codecs.lookup(name).name
    return _SUPERSETS.get(name, name)


def is_remark(text: str) -> bool:
    """Whether a line is blank or a comment."""
    return _COMMENT.match(text) is not None


def commented_out(text: str) -> str | None:
    """The text after a comment's mark and a space. Without that space, `#4450` may be a name."""
    mark = _MARK_AND_SPACE.match(text)
    return text[mark.end() :] if mark else None


def is_filler(text: str) -> bool:
    """Whether a line is blank, a comment or a ruled line."""
    return is_remark(text) or _RULED_LINE.fullmatch(text) is not None


def tidy(text: str) -> str:
    """A line without what editors and spreadsheets add: wide letters, quotes, outer space."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_PLAIN)
    if "\x1b" in text:  # a terminal's colours
        text = re.sub(r"\x1b\[[0-9;]*m", "", text)
    text = text.strip()
    return text.replace('"', "") if text.startswith('"') else text


def _decoded(text: str) -> str:
    # The decoder leaves each byte that is no UTF-8 as a surrogate.
    if text.isascii() or not re.search("[\udc80-\udcff]", text):
        return text
    return text.encode(errors="surrogateescape").decode("cp1252", "replace")


class Lines:
    """A file's numbered lines, without their ends.

    Text is Unicode unless `encoding` is given, and a line that is not is taken as Windows-1252.
    `notes` is where a format tells what it passes over, and `size` the board whose games are read.
    """

    def __init__(
        self,
        source: ByteSource,
        notes: Notes | None = None,
        size: int | None = None,
        encoding: str | None = None,
    ) -> None:
        self.notes, self.size, self.is_size_asked = notes or Notes(), size or 8, size is not None
        self.is_live = False  # Whether a program sends each line only once the last is answered.
        self._source = source
        for magic, kind in _FOREIGN.items():
            if source.head.startswith(magic):
                raise NoGamesError(f"it is {kind}")
        errors = "strict"
        if encoding is None or source.head.startswith(_BYTE_ORDER_MARKS):
            encoding = json.detect_encoding(source.head)
            errors = "surrogateescape" if encoding.startswith("utf-8") else errors
        self.is_labelled = errors == "strict" or encoding != "utf-8"
        self._text = io.TextIOWrapper(io.BufferedReader(source), encoding, errors)
        self._ahead: deque[Line] = deque()
        self._number = self._record_start = self._record_size = 0

    def __iter__(self) -> Iterator[Line]:
        return self

    def __next__(self) -> Line:
        if not self._ahead and not self._read():
            raise StopIteration
        number, text = self._ahead.popleft()
        return number, text if text.isascii() else self.decode(text)

    def peek(self, index: int = 0) -> Line | None:
        """A line that is still to come, the next being 0; or None past the end."""
        while len(self._ahead) <= index:
            if not self._read():
                return None
        number, text = self._ahead[index]
        return number, _decoded(text)

    def take_undecoded(self) -> Line | None:
        """The next line, for a format that names its own encoding."""
        return self._ahead.popleft() if self._ahead or self._read() else None

    def skip(self, count: int) -> None:
        """Take so many lines."""
        for _ in range(count):
            next(self, None)

    def decode(self, text: str) -> str:
        """Text that was taken undecoded, with a note if it is no UTF-8."""
        decoded = _decoded(text)
        self.notes.is_windows_1252 |= decoded != text
        return decoded

    def start_record(self) -> None:
        """Begin counting towards the limit on a record's size afresh."""
        self._record_start, self._record_size = self._number, 0

    def _read(self) -> bool:
        try:
            text = self._text.readline(MAX_LINE + 1)
        except UnicodeError as error:
            raise InputError(f"it is not a text file, or is damaged ({error})") from None
        if not text:
            return False
        self._number += 1
        self._record_size += len(text)
        if self._number == 1:
            self.is_live = (
                self._source.is_pipe and _HEAD_BYTES < self._source.count <= len(text) + 1
            )
        text = text.removesuffix("\n")
        if "\0" in text:
            refusal = InputError if self._record_start else NoGamesError
            raise refusal(f"line {self._number} holds a NUL byte: not a text file in this encoding")
        if len(text) > MAX_LINE:
            raise InputError(f"line {self._number} is over the limit of {MAX_LINE:,} characters")
        if self._record_size > MAX_RECORD or self._number - self._record_start > MAX_RECORD_LINES:
            raise InputError(
                f"by line {self._number}, one record is over the limit of {MAX_RECORD:,} "
                f"characters or {MAX_RECORD_LINES:,} lines"
            )
        # Files joined with `cat` have byte-order marks inside, and DOS files end with Ctrl-Z.
        self._ahead.append((self._number, text.strip("\ufeff\x1a")))
        return True
