"""The character set that an SGF game declares in `CA`.

It must be applied before the game is cut up: in Big5, GBK and Shift JIS, the second byte of a
letter can be that of a backslash or a bracket.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

from othello_env.formats.source import Decoded, Line, Lines, decode

_ROOT_LINES = 100
# None of these bytes is ever the second one of a letter.
_BEFORE_TREE = re.compile(rb"(?=\(\s*+(?:;|$))")
_ROOT_END = re.compile(rb";\s*+(?:B(?:lack)?|W(?:hite)?)\s*+\[|\]\s*+\)")
_ROOT_KEY = re.compile(rb"(?:GM|GaMe|FF|SZ|CA)\s*+\[")
_CHARSET = re.compile(rb"(?<![A-Z])C[a-z]*+A[a-z]*+\s*+\[\s*+([\w.: -]{1,40}?)\s*+\]")
# Files are often saved again under a stale label of these, and they tell themselves apart.
_SELF_EVIDENT = ("utf-8", "ascii", "iso8859-1", "cp1252")
# Programs write Windows' larger set under the name of the standard one.
_SUPERSET = {"gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_SUPERSET["big5"] = "cp950"


def in_declared_charset(lines: Lines) -> Iterator[Line]:
    """The lines of an SGF file, each game's decoded as its `CA` says."""
    charset = None
    for number, text in lines:
        parts = _BEFORE_TREE.split(_bytes_of(text))
        pieces = []
        for index, part in enumerate(parts):
            if index:
                root = _root(part, lines) if index == len(parts) - 1 else part
                charset = _declared(root) if _ROOT_KEY.search(root) else charset
            pieces += [_text_of(part, charset)] if isinstance(text, Decoded) else []
        yield number, "".join(pieces) or text


def _bytes_of(text: str) -> bytes:
    return text.data if isinstance(text, Decoded) else text.encode("ascii", "replace")


def _root(begun: bytes, lines: Lines) -> bytes:
    """A tree's text up to its first move, which may be some lines further on."""
    parts, ahead = [begun], list[Line]()
    while not _ROOT_END.search(parts[-1]) and len(ahead) < _ROOT_LINES:
        if not (following := list(islice(lines, 1))):
            break
        ahead += following
        parts.append(_bytes_of(ahead[-1][1]))
    lines.put_back(ahead)
    return _ROOT_END.split(b"\n".join(parts), maxsplit=1)[0]


def _declared(root: bytes) -> str | None:
    found = _CHARSET.search(root)
    try:
        name = codecs.lookup(found[1].decode()).name if found else "utf-8"
        is_usable = b"(;B[\\]".decode(name) == "(;B[\\]"
    except (LookupError, UnicodeError):
        return None
    if not is_usable or name in _SELF_EVIDENT:
        return None
    return _SUPERSET.get(name, name)


def _text_of(data: bytes, charset: str | None) -> str:
    if data.isascii():
        return data.decode()
    try:
        return data.decode(charset) if charset else decode(data)
    except UnicodeError:
        return decode(data)  # The label is stale.
