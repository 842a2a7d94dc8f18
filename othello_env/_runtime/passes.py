"""Streams from disk that can be read more than once."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

_Item = TypeVar("_Item")


class Pass(Iterator[_Item]):
    """An iterator that can be copied and pickled, since it knows how to begin again.

    Gymnasium gives one argument to many envs, and keeps it in each env's spec.
    """

    def __init__(self, begin: Callable[[], Iterator[_Item]], taken: int = 0) -> None:
        self._begin, self._taken = begin, taken
        self._items: Iterator[_Item] | None = None

    def __next__(self) -> _Item:
        if self._items is None:
            self._items = itertools.islice(self._begin(), self._taken, None)
        item = next(self._items)
        self._taken += 1
        return item

    def close(self) -> None:
        """End the pass, as a generator's `close` does."""
        self._items = iter(())

    def __reduce__(self) -> tuple[Any, ...]:
        return Pass, (self._begin, self._taken)
