"""Reading Phutball diagrams from a file, from standard input or from an argument."""

import os
import re
from collections.abc import Callable, Iterator

from othello_env.errors import InputError
from othello_env.formats.origin import Origin
from othello_env.formats.source import Lines, tidy, unpacked
from solvers.threats.phutball import DIRECTION, Phutball


def read_diagrams(
    source: str | os.PathLike[str], on_bad: Callable[[str], None] | None = None
) -> Iterator[Phutball]:
    """Stream positions to search. A bad diagram raises, or goes to `on_bad` if that is given."""
    origin = Origin(source, _is_diagram, "a diagram")
    count = 0
    for number, text in _diagrams(origin):
        try:
            position = Phutball.parse(text)
            if position.is_over:
                raise InputError("the ball is on a goal line, so the game is over")
        except InputError as error:
            message = f"{origin.name}, line {number}: {error}"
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


def _diagrams(origin: Origin) -> Iterator[tuple[int, str]]:
    """Each diagram with its first line's number. A blank line or its direction ends one."""
    with origin.open() as stream:
        try:
            lines = Lines(unpacked(stream))
            first, rows = 0, list[str]()
            for number, raw in lines:
                text = re.split("[#%]", tidy(raw), maxsplit=1)[0]
                if text:
                    first = first if rows else number
                    rows.append(text)
                if rows and (not raw.strip() or "/" in text or DIRECTION.search(text)):
                    yield first, "\n".join(rows)
                    lines.start_record()
                    rows = []
            if rows:
                yield first, "\n".join(rows)
        except InputError as error:
            raise InputError(f"{origin.name}: {error}") from None
