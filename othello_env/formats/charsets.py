"""The character set that an SGF game declares in `CA`.

It must be applied before the game is cut up: in Big5, GBK and Shift JIS, the second byte of a
letter can be that of a backslash or a bracket.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from othello_env.errors import InputError
from othello_env.formats.source import Line, Lines, require_encoding

_ROOT_LINES = 100
# None of these characters is ever the second byte of a letter.
_BEFORE_TREE = re.compile(r"(?=\(\s*+(?:;|$))")
_ROOT_END = re.compile(r";\s*+(?:B(?:lack)?|W(?:hite)?)\s*+\[|\]\s*+\)")
_ROOT_KEY = re.compile(r"(?:GM|GaMe|FF|SZ|CA)\s*+\[")
_CHARSET = re.compile(r"(?<![A-Z])C[a-z]*+A[a-z]*+\s*+\[\s*+([\w.: -]{1,40}?)\s*+\]")
# Files are often saved again under a stale label of these, and they tell themselves apart.
_SELF_EVIDENT = ("utf-8", "ascii", "iso8859-1", "cp1252")


def in_declared_charset(lines: Lines) -> Iterator[Line]:
    """The lines of an SGF file, each game's decoded as its `CA` says."""
    charset = None
    while line := lines.take_undecoded():
        pieces = _BEFORE_TREE.split(line[1])
        for index, piece in enumerate(pieces):
            if index and not lines.is_labelled:
                root = _root(piece, lines) if index == len(pieces) - 1 else piece
                charset = _declared(root) if _ROOT_KEY.search(root) else charset
            if charset:
                with suppress(UnicodeError):  # The label may be stale.
                    piece = piece.encode(errors="surrogateescape").decode(charset)
            pieces[index] = piece if piece.isascii() else lines.decode(piece)
        yield line[0], "".join(pieces)


def _root(begun: str, lines: Lines) -> str:
    """A tree's text up to its first move, which may be some lines further on."""
    parts = [begun]
    while not _ROOT_END.search(parts[-1]) and len(parts) < _ROOT_LINES:
        if (line := lines.peek(len(parts) - 1)) is None:
            break
        parts.append(line[1])
    return _ROOT_END.split("\n".join(parts), maxsplit=1)[0]


def _declared(root: str) -> str | None:
    if found := _CHARSET.search(root):
        with suppress(InputError, UnicodeError):
            name = require_encoding(found[1])
            if name not in _SELF_EVIDENT and b"(;B[\\]".decode(name) == "(;B[\\]":
                return name
    return None
