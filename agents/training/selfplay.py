"""A network's games against itself, as examples to learn from. It needs no torch."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.networks.architecture import Network
from agents.networks.operations import Floats
from agents.players.network import NetworkPlayer
from agents.training.settings import AlphaZeroSettings
from agents.tree.search import Subtrees, Trees, TreeSearch, as_values
from othello_env.game import boards as board_rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from othello_env.game.squares import ILLEGAL_SCORE
from othello_env.game.streams import game_streams
from solvers.endgame.batch import solve_batch


class Experience(NamedTuple):
    """N positions, and what the network should make of them."""

    boards: Boards  # (N, 2)
    policy: NDArray[np.float16]  # (N, actions)
    regrets: NDArray[np.float16]  # (N, actions): the value that each gives up; 0 where illegal
    values: Floats  # (N,), for the mover

    @classmethod
    def empty(cls, size: int) -> "Experience":
        policy, regrets = np.empty((2, 0, size * size + 1), np.float16)
        return cls(np.empty((0, 2), np.uint64), policy, regrets, np.empty(0, np.float32))

    @classmethod
    def joined(cls, parts: Iterable["Experience"]) -> "Experience":
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))

    def rows(self, chosen: Any) -> "Experience":
        return Experience(*(column[chosen] for column in self))


class _Ply(NamedTuple):
    """One move of the G games still going."""

    targets: Experience  # their distinct positions, with the search's own values
    rows: NDArray[np.intp]  # (G,), each game's row there
    expected: Floats  # (G,), the value that the search gave the move played
    trace: Floats  # (G,), how far what really followed corrects that
    results: Floats  # (G,), for the mover, where the move ended the game; else NaN


def play_shard(settings: AlphaZeroSettings, network: Network, seed: int) -> Experience:
    """Play one shard of games. Those that meet in a position, under symmetry, share its search."""
    size, rng = settings.size, np.random.default_rng(seed)
    search = _search(settings, network)
    # Starting some games where the network errs, by exact regret or on `exploit`'s lines, gained
    # nothing on three seeds. Tuning a finished network on those lines only moved its worst games.
    boards = PositionBatch.initial(settings.shard_games, size).boards.copy()
    # Each side has its own rate of random moves, so that games are both close and lopsided.
    explore_rates = (settings.explore * rng.exponential(size=(len(boards), 2))).clip(max=1)
    plies: list[_Ply] = []
    trees: Trees | None = None  # of the last move, with each game's row there and its action
    last_rows = last_actions = np.empty(0, np.int64)
    while len(boards):
        # Solve or search each distinct position.
        keys = board_rules.board_keys(board_rules.canonical_boards(boards, size))
        _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
        distinct = boards[firsts]
        solved = board_rules.empties_of(distinct, size) <= settings.solve_at
        policy, move_values = np.empty((2, len(distinct), size * size + 1), np.float32)
        if solved.any():
            policy[solved], move_values[solved] = _solved(distinct[solved], settings)
        if not solved.all():
            streams = game_streams(seed, range(np.count_nonzero(~solved)), len(plies))
            # Keeping the subtree of the move played saves 5% of the discs lost on 6x6, at no cost.
            searched = firsts[~solved]
            kept = None
            if trees is not None:
                kept = Subtrees(trees, last_rows[searched], last_actions[searched])
            found, trees = search.grow(boards[searched], streams, kept)
            policy[~solved], move_values[~solved] = found.policy, found.move_values
        legal = board_rules.masks_of(distinct, size)
        targets, move_values = _targets(distinct, policy, move_values, legal)

        # A move is drawn from the search's policy, or now and then from all the legal ones.
        rate = 1.0 if len(plies) < settings.opening_plies else explore_rates[:, len(plies) % 2]
        chances = np.where((rng.random(len(rows)) < rate)[:, None], legal[rows], policy[rows])
        # The highest chance over an exponential draw is a draw in proportion to the chances.
        actions = (chances / rng.exponential(size=chances.shape)).argmax(axis=1)
        boards = board_rules.played(distinct[rows], actions, size)
        over = board_rules.finished(boards, size)
        results = -as_values(board_rules.final_scores(boards, size), settings.value, size)
        wanted = policy[rows, actions]
        drawn = (1 - rate) * wanted + rate / legal[rows].sum(axis=1)  # the move's real chance
        trace = settings.trace * np.minimum(wanted / drawn, 1) * ~solved[rows]
        plies.append(
            _Ply(targets, rows, move_values[rows, actions], trace, np.where(over, results, np.nan))
        )
        tree_rows = np.where(solved, -1, np.cumsum(~solved) - 1)
        last_rows, last_actions = tree_rows[rows[~over]], actions[~over]
        boards, explore_rates = boards[~over], explore_rates[~over]
    return Experience.joined(_with_returns(plies))


def _search(settings: AlphaZeroSettings, network: Network) -> TreeSearch:
    player = NetworkPlayer([network], settings.value, prior_temperature=settings.prior_temperature)

    def values_alone(boards: Boards) -> Floats:
        return network.values(boards).clip(-1, 1)

    return TreeSearch(
        functools.partial(player.predict, size=settings.size),
        settings.size,
        settings.simulations,
        settings.value,
        settings.search,
        settings.exact,
        values_alone if network.architecture.is_tied else None,
    )


def _solved(boards: Boards, settings: AlphaZeroSettings) -> tuple[Floats, Floats]:
    """Equal shares for the best moves, and every move's exact value."""
    scores = solve_batch(PositionBatch(boards, size=settings.size), all_moves=True).move_scores
    assert scores is not None
    move_values = np.where(
        scores == ILLEGAL_SCORE, np.nan, as_values(scores, settings.value, settings.size)
    )
    best = move_values == np.nanmax(move_values, axis=1, keepdims=True)
    return best / best.sum(axis=1, keepdims=True), move_values


def _targets(
    boards: Boards, policy: Floats, move_values: Floats, legal: NDArray[np.int8]
) -> tuple[Experience, Floats]:
    """A position's value is the policy's mean over its tried moves, and so is an untried move's."""
    tried = ~np.isnan(move_values)
    values = np.average(np.nan_to_num(move_values), axis=1, weights=tried * (policy + 1e-20))
    move_values = np.where(tried, move_values, values[:, None])
    regrets = (move_values.max(axis=1, keepdims=True) - move_values) * legal
    targets = Experience(boards, policy.astype(np.float16), regrets.astype(np.float16), values)
    return targets, move_values


def _with_returns(plies: list[_Ply]) -> Iterable[Experience]:
    """The values' targets, by Retrace(lambda) (Munos et al., 2016).

    What followed a move counts by `trace`, and less if the move was likelier than the search's
    policy made it. A random move therefore spoils no earlier target, as it would spoil the game's
    result. Tree Backup, which discounts every move by its chance, left 6x6's early values a third
    of their size after a minute.
    """
    returns = np.empty(0, np.float32)
    for targets, rows, expected, trace, results in reversed(plies):
        followed = results.copy()
        followed[np.isnan(results)] = -returns
        returns = targets.values[rows] + trace * (followed - expected)
        means = np.bincount(rows, returns) / np.bincount(rows)
        yield targets._replace(values=means.clip(-1, 1).astype(np.float32))
