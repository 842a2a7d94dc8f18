"""One random stream for each game, so that results do not depend on batching or threads.

A stream is one uint64 of SplitMix64 state, kept in an array and advanced in place.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from othello_env._compile.intrinsics import lowest_square, popcount, without_lowest
from othello_env._compile.jit import Bitboard, Int, kernel
from othello_env.errors import require_int

Streams: TypeAlias = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def game_streams(seed: int | None, games: ArrayLike, *purpose: int) -> Streams:
    """The streams of the numbered games. Another `purpose` gives unrelated ones."""
    entropy = None if seed is None else require_int("seed", seed, 0)
    base = np.random.SeedSequence(entropy, spawn_key=purpose).generate_state(1, np.uint64)
    streams: Streams = base + np.asarray(games).astype(np.uint64).reshape(-1) * _GOLDEN
    _scramble(streams)
    return streams


@kernel("uint64(uint64[::1], int64)", inline=True)
def random_bits(streams: Streams, game: Int) -> Bitboard:
    """The next 64 bits of one stream."""
    streams[game] += _GOLDEN
    bits = streams[game]
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)


@kernel("int64(uint64[::1], int64, int64)", inline=True)
def random_below(streams: Streams, game: Int, bound: Int) -> Int:
    """An integer from 0 to `bound - 1`, for a bound under 2**32."""
    return np.int64(((random_bits(streams, game) >> 32) * np.uint64(bound)) >> 32)


@kernel("float64(uint64[::1], int64)", inline=True)
def random_fraction(streams: Streams, game: Int) -> float:
    """A number in [0, 1)."""
    return float(random_bits(streams, game) >> 11) / 9007199254740992.0


@kernel("int64(uint64[::1], int64, uint64, int64)", inline=True)
def random_square(streams: Streams, game: Int, squares: Bitboard, size: Int) -> Int:
    """One of `squares`, uniformly, or the pass if there is none."""
    for _ in range(random_below(streams, game, popcount(squares))):
        squares = without_lowest(squares)
    return min(lowest_square(squares), size * size)


@kernel("void(uint64[::1])")
def _scramble(streams: Streams) -> None:
    for game in range(len(streams)):
        streams[game] = random_bits(streams, game)
