"""Which move a simulation tries: Gumbel search (Danihelka et al., 2022), or MuZero's PUCT.

The constants are those papers', and mctx's defaults.
"""

import functools
import math
from typing import Any

import numpy as np
from numba import boolean, float32, float64, int32, int64, types, uint64, void
from numpy.typing import NDArray

from agents.tree.forest import EDGES, FOREST, TREE, Edges, Nodes, plant
from othello_env._compile.jit import Int, kernel
from othello_env.game import rules
from othello_env.game.streams import Streams, random_fraction

MOST_CONSIDERED = 16  # of a root's moves, by Gumbel search
_FIRST_VISITS, _VALUE_SCALE = 50, 0.1
_EXPLORATION, _EXPLORATION_BASE = 1.25, 19_652
_NOISE_SHARE = 0.25
_TINY = 1e-8

_FLOATS, _SCHEDULE = float64[::1], int32[:, ::1]


@functools.lru_cache(maxsize=2)
def halving_schedule(simulations: int) -> NDArray[np.int32]:
    """Sequential halving: [m, s] is the visits so far of the move that simulation s tries.

    The m moves are tried equally often, then the better half of them, and so on down to two.
    """
    schedule = np.tile(np.arange(simulations, dtype=np.int32), (MOST_CONSIDERED + 1, 1))
    for moves in range(2, MOST_CONSIDERED + 1):
        phases, left, done, visits = math.ceil(math.log2(moves)), moves, 0, 0
        while done < simulations:
            rounds = max(1, simulations // (phases * left))
            phase = np.arange(visits, visits + rounds).repeat(left)[: simulations - done]
            schedule[moves, done : done + len(phase)] = phase
            done, visits, left = done + len(phase), visits + rounds, max(2, left // 2)
    return schedule


@kernel(types.Tuple((int64, float64))(TREE, int64), inline=True)
def _outcome(tree: Nodes, child: Int) -> tuple[Int, float]:
    """An edge's visits, and its value for the side that takes it."""
    return (np.int64(tree[child].visits), -tree[child].value) if child else (0, 0.0)


@kernel(void(TREE, EDGES, int64, _FLOATS))
def _improve(tree: Nodes, own: Edges, index: Int, logits: Any) -> None:
    """A node's logits plus its moves' values, an untried move being worth a blend of all known."""
    node = tree[index]
    tried, weighted, low, high, most = 0.0, 0.0, np.inf, -np.inf, 0
    for edge in own:
        visits, value = _outcome(tree, edge.child)
        if visits:
            prior = max(edge.prior, 1e-38)
            tried, weighted = tried + prior, weighted + prior * value
            low, high, most = min(low, value), max(high, value), max(most, visits)
    blend = node.own_value
    if most:
        blend = (blend + (node.visits - 1) * weighted / tried) / node.visits
    low, high = min(low, blend), max(high, blend)
    scale = (_FIRST_VISITS + most) * _VALUE_SCALE / max(high - low, _TINY)
    for i in range(len(own)):
        visits, value = _outcome(tree, own[i].child)
        logits[i] = own[i].logit + scale * ((value if visits else blend) - low)


@kernel(void(_FLOATS), inline=True)
def _softmax(values: Any) -> None:
    highest, total = -np.inf, 0.0
    for value in values:
        highest = max(highest, value)
    for i in range(len(values)):
        values[i] = math.exp(values[i] - highest)
        total += values[i]
    for i in range(len(values)):
        values[i] /= total


@kernel(int64(_FLOATS), inline=True)
def _argmax(values: Any) -> Int:
    best = 0
    for i in range(1, len(values)):
        best = i if values[i] > values[best] else best
    return best


@kernel(int64(TREE, EDGES, _FLOATS, int64, _FLOATS))
def _gumbel_at_root(tree: Nodes, own: Edges, noise: Any, visits: Int, merits: Any) -> Int:
    """The best of the moves that have had just so many visits."""
    _improve(tree, own, 0, merits)
    for i in range(len(own)):
        merits[i] += noise[i] if _outcome(tree, own[i].child)[0] == visits else -np.inf
    return _argmax(merits)


@kernel(int64(TREE, EDGES, int64, _FLOATS))
def _gumbel_below(tree: Nodes, own: Edges, index: Int, merits: Any) -> Int:
    """The move whose share of the visits lags furthest behind the improved policy."""
    _improve(tree, own, index, merits)
    _softmax(merits)
    for i in range(len(own)):
        merits[i] -= _outcome(tree, own[i].child)[0] / tree[index].visits
    return _argmax(merits)


@kernel(int64(TREE, EDGES, int64, _FLOATS))
def _puct(tree: Nodes, own: Edges, index: Int, merits: Any) -> Int:
    """Values are scaled between the node's lowest and highest, and an untried move gets 0."""
    node = tree[index]
    low = high = node.value
    for edge in own:
        visits, value = _outcome(tree, edge.child)
        if visits:
            low, high = min(low, value), max(high, value)
    growth = math.log((node.visits + _EXPLORATION_BASE + 1) / _EXPLORATION_BASE)
    urge = (_EXPLORATION + growth) * math.sqrt(node.visits)
    for i in range(len(own)):
        visits, value = _outcome(tree, own[i].child)
        merits[i] = urge * own[i].prior / (visits + 1)
        merits[i] += (value - low) / max(high - low, _TINY) if visits else 0.0
    return _argmax(merits)


@kernel(void(FOREST, EDGES, boolean, uint64[::1], float64[:, ::1]))
def add_noise(forest: Nodes, edges: Edges, gumbel: bool, streams: Streams, noise: Any) -> None:
    """Draw Gumbel noise for the roots' logits, or mix a flat Dirichlet draw into their priors."""
    for t in range(len(forest)):
        own, total = edges[forest[t, 0].first_edge :][: forest[t, 0].edges], 0.0
        for i in range(len(own)):
            exponential = -math.log(1 - random_fraction(streams, t)) + 1e-300
            noise[t, i] = -math.log(exponential) if gumbel else exponential
            total += exponential
        for i in range(0 if gumbel else len(own)):
            own[i].prior += _NOISE_SHARE * (noise[t, i] / total - own[i].prior)


@kernel(
    void(FOREST, EDGES, int64, boolean, _SCHEDULE, float64[:, ::1], _FLOATS, int64[::1], int64),
)
def descend(
    forest: Nodes,
    edges: Edges,
    simulation: Int,
    gumbel: bool,
    schedule: Any,
    noise: Any,
    scratch: Any,
    leaves: Any,
    size: Int,
) -> None:
    """Walk each tree down to a settled node, or plant node `simulation + 1` at an untried move."""
    for t in range(len(forest)):
        tree, index = forest[t], 0
        while tree[index].edges:
            own = edges[tree[index].first_edge :][: tree[index].edges]
            merits = scratch[: len(own)]
            if not gumbel:
                edge = own[_puct(tree, own, index, merits)]
            elif index:
                edge = own[_gumbel_below(tree, own, index, merits)]
            else:
                visits = schedule[min(len(own), MOST_CONSIDERED), simulation]
                edge = own[_gumbel_at_root(tree, own, noise[t], visits, merits)]
            if not edge.child:
                edge.child = simulation + 1
                mover, waiter = rules.play(
                    tree[index].player, tree[index].opponent, edge.action, size
                )
                plant(tree[edge.child], mover, waiter, index)
            index = edge.child
        leaves[t] = index


@kernel(
    void(
        FOREST,
        EDGES,
        boolean,
        float64[:, ::1],
        _FLOATS,
        _FLOATS,
        int64[::1],
        float32[:, ::1],
        int32[:, ::1],
        float32[:, ::1],
    )
)
def conclude(
    forest: Nodes,
    edges: Edges,
    gumbel: bool,
    noise: Any,
    draws: Any,
    scratch: Any,
    actions: Any,
    policy: Any,
    visits: Any,
    move_values: Any,
) -> None:
    """Each root's results. PUCT's move is a draw, unless that is NaN."""
    for t in range(len(forest)):
        tree, own = forest[t], edges[forest[t, 0].first_edge :][: forest[t, 0].edges]
        if not len(own):
            continue
        merits, most = scratch[: len(own)], 0
        for edge in own:
            visits[t, edge.action], value = _outcome(tree, edge.child)
            move_values[t, edge.action] = value if edge.child else np.nan
            most = max(most, visits[t, edge.action])
        if gumbel:
            chosen = _gumbel_at_root(tree, own, noise[t], most, merits)
            _improve(tree, own, 0, merits)
            _softmax(merits)
        else:
            for i in range(len(own)):
                merits[i] = visits[t, own[i].action] / (tree[0].visits - 1)
            chosen, left = _argmax(merits), draws[t]
            for i in range(len(own)):
                chosen = i if 0 <= left < merits[i] else chosen
                left -= merits[i]
        actions[t] = own[chosen].action
        for i in range(len(own)):
            policy[t, own[i].action] = merits[i]
