"""Reading Phutball diagrams from files, folders, zips, standard input or an argument."""

import re
from collections.abc import Callable, Iterator, Sequence

from othello_env.errors import InputError
from othello_env.formats.origin import File, Origin
from othello_env.formats.source import Allowance, Lines, require_encoding, tidy, unpacked
from solvers.threats.phutball import DIRECTION, Phutball


def read_diagrams(
    sources: Sequence[str], on_bad: Callable[[str], None] | None = None, encoding: str | None = None
) -> Iterator[Phutball]:
    """Stream positions to search. A bad diagram raises, or goes to `on_bad` if that is given."""
    for origin in [Origin(source, _is_diagram, "a diagram") for source in sources]:
        file_encoding = None if encoding is None or origin.text else require_encoding(encoding)
        count = 0
        for file in origin.files(origin.name, Allowance()):
            for number, text in _diagrams(file, file_encoding):
                try:
                    position = Phutball.parse(text)
                    if position.is_over:
                        raise InputError("the ball is on a goal line, so the game is over")
                except InputError as error:
                    message = f"{file.name}, line {number}: {error}"
                    if on_bad is None:
                        raise type(error)(message) from None
                    on_bad(message)
                else:
                    count += 1
                    yield position
        if not count:
            raise InputError(f"{origin.name} holds no usable diagram")


def _is_diagram(argument: str) -> bool:
    return "\n" in argument or re.fullmatch(r"(?i)[-.+X*O@\s/]+(up|down)?", argument) is not None


def _diagrams(file: File, encoding: str | None) -> Iterator[tuple[int, str]]:
    """Each diagram with its first line's number. A blank line or its direction ends one."""
    with file.open() as stream:
        try:
            lines = Lines(unpacked(stream, file.allowance), encoding=encoding)
            first, rows = 0, list[str]()
            for number, raw in lines:
                text = re.split("[#%]", tidy(raw), maxsplit=1)[0]
                if text:
                    if not rows:
                        first = number
                    rows.append(text)
                if rows and (not raw.strip() or "/" in text or DIRECTION.search(text)):
                    yield first, "\n".join(rows)
                    lines.start_record()
                    rows = []
            if rows:
                yield first, "\n".join(rows)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
