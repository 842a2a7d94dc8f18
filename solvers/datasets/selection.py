"""Which candidates become rows, and in which split.

Candidates are a structured array in the order of their games, with these fields beside what
labelling needs: `game`; `key`, equal for duplicates; `family`, equal for rows that must share a
split; and `level`, over which the rows are spread evenly.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.game.streams import game_streams, random_bits

Candidates: TypeAlias = NDArray[Any]
Keys: TypeAlias = NDArray[np.uint64]

_SPLIT_STREAMS = 1
_UNTRIED, _TAKEN, _DUPLICATE = 0, 1, 2


def keys_of(words: NDArray[np.uint64]) -> Keys:
    """A 64-bit hash of each row, never 0.

    Equal rows get equal keys, so no duplicate is ever let in; a collision only passes over a row.
    """
    keys = np.zeros(len(words), np.uint64)
    _hash_rows(words, keys)
    return np.maximum(keys, np.uint64(1))


def splits_of(families: Keys, seed: int, validation: float, test: float) -> NDArray[np.intp]:
    """0 for train, 1 for validation and 2 for test."""
    draws = (game_streams(seed, families, _SPLIT_STREAMS) >> np.uint64(11)) / 2.0**53
    return np.where(draws < test, 2, np.where(draws < test + validation, 1, 0))


class Selector:
    """Takes rows game by game, never one twice, each from the level that has fewest so far.

    Its whole state follows from the rows taken, so a resumed run rebuilds it from the shards.
    """

    def __init__(self, wanted: int | None) -> None:
        self.taken = 0
        self._wanted = 2**40 if wanted is None else wanted
        self._table: Keys = np.zeros(0, np.uint64)
        self._counts = np.zeros(65, np.int64)

    @property
    def missing(self) -> int:
        """How many more rows are wanted."""
        return max(0, self._wanted - self.taken)

    def select(self, candidates: Candidates, per_game: int | None = None) -> Candidates:
        """Take up to `per_game` new rows from each game; by default, all of them."""
        self._make_room(self.taken + min(len(candidates), self.missing))
        states = np.full(len(candidates), _UNTRIED, np.int8)
        games, keys, levels = (candidates[field].copy() for field in ("game", "key", "level"))
        if per_game is None:
            games, per_game = np.arange(len(candidates), dtype=np.int64), 1
        self.taken += _select(
            games, keys, levels, per_game, self.missing, self._table, self._counts, states
        )
        return candidates.compress(states == _TAKEN)

    def _make_room(self, keys: int) -> None:
        # The table ends four fifths full, at 10 bytes a row. It gets there in steps, so that a
        # source that runs dry early never pays for the rows that it did not supply.
        needed, size = keys * 5 // 4 + 1, self._wanted * 5 // 4 + 1
        if len(self._table) < needed:
            while size // 4 >= needed:
                size //= 4
            outgrown, self._table = self._table, np.zeros(size, np.uint64)
            _move_keys(outgrown, self._table)


@kernel("void(uint64[:, ::1], uint64[::1])")
def _hash_rows(words: NDArray[np.uint64], keys: Keys) -> None:
    for i in range(len(words)):
        for j in range(words.shape[1]):
            keys[i] ^= words[i, j]
            keys[i] = random_bits(keys, i)


@kernel("boolean(uint64[::1], uint64)", inline=True)
def _insert(table: Keys, key: Bitboard) -> bool:
    """Add a key by linear probing; False if it was there. The table always has a free slot."""
    slot: Int = np.int64(key % np.uint64(len(table)))
    while table[slot]:
        if table[slot] == key:
            return False
        slot = slot + 1 if slot + 1 < len(table) else 0
    table[slot] = key
    return True


@kernel("void(uint64[::1], uint64[::1])")
def _move_keys(outgrown: Keys, table: Keys) -> None:
    for i in range(len(outgrown)):
        if outgrown[i]:
            _insert(table, outgrown[i])


@kernel(
    "int64(int64[::1], uint64[::1], int64[::1], int64, int64, uint64[::1], int64[::1], int8[::1])"
)
def _select(
    games: NDArray[np.int64],
    keys: Keys,
    levels: NDArray[np.int64],
    per_game: Int,
    wanted: Int,
    table: Keys,
    counts: NDArray[np.int64],
    states: NDArray[np.int8],
) -> Int:
    taken = first = end = 0
    while end < len(games):
        first = end
        while end < len(games) and games[end] == games[first]:
            end += 1
        limit = min(wanted, taken + per_game)
        for _ in range(first, end):
            if taken == limit:
                break
            rarest = -1
            for i in range(first, end):
                if states[i] == _UNTRIED and (
                    rarest < 0 or counts[levels[i]] < counts[levels[rarest]]
                ):
                    rarest = i
            states[rarest] = _TAKEN if _insert(table, keys[rarest]) else _DUPLICATE
            if states[rarest] == _TAKEN:
                counts[levels[rarest]] += 1
                taken += 1
    return taken
