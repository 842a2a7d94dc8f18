"""Where an input comes from: a file, standard input, or the argument itself."""

import io
import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from othello_env.errors import InputError, excerpt


class Origin:
    """A source of bytes with a `name` for messages, and a `path` if it is a file.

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

    def open(self) -> AbstractContextManager[Any]:
        """The binary stream. Leaving the context does not close standard input."""
        if self.text is not None:
            return io.BytesIO(self.text.encode(errors="replace"))
        if self.path is None:
            return nullcontext(sys.stdin.buffer if sys.stdin else io.BytesIO())
        try:
            return self.path.open("rb")
        except FileNotFoundError:
            cause = f"no such file, and it is not {self._expected}"
        except (OSError, ValueError) as error:
            cause = "it is a folder" if os.path.isdir(self.path) else str(error.args[-1])  # noqa: PTH112
        raise InputError(f"{excerpt(self.name, 300)}: {cause}")
