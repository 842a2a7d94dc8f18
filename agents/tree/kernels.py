"""The compiled steps of tree search, in mctx's words: simulate, expand, backward.

Actions are selected by Gumbel search (Danihelka et al., 2022), or by MuZero's PUCT. The constants
are those papers', and mctx's defaults.

B trees grow in two arrays. Row t of `nodes`, (B, nodes), is tree t: its root, the node that
each simulation made, and then any that were kept from the search of the move before.
A node's edges lie side by side in `edges`, so a tree takes room only for legal moves. Values are
for the side to move at their node. A is the number of actions.
"""

import functools
import math
from typing import Any, TypeAlias

import numba
import numpy as np
from numba import boolean, float32, float64, int32, int64, types, uint64, void
from numpy.typing import NDArray

from othello_env._compile.intrinsics import lowest_square, popcount, without_lowest
from othello_env._compile.jit import Int, kernel
from othello_env.game import rules
from othello_env.game.streams import Streams, random_fraction

NODE = np.dtype(
    [
        ("player", np.uint64),
        ("opponent", np.uint64),
        ("first_edge", np.int64),
        ("value", np.float64),  # the mean over its visits
        ("raw_value", np.float64),  # from the network, the solver or the rules
        ("edges", np.int32),  # none if its value is exact; DEFERRED until its logits are needed
        ("visits", np.int32),
        ("parent", np.int32),
        ("kept_visits", np.int32),  # those that it had before this search began
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("logit", np.float32),  # less its node's highest
        ("prior", np.float32),
        ("child", np.int32),  # 0, the root's index, stands for none
        ("action", np.int32),
    ]
)
DEFERRED = -1
Nodes: TypeAlias = Any  # arrays of records, whose fields a kernel reads as attributes
Edges: TypeAlias = Any
_TREE, _NODES = numba.from_dtype(NODE)[::1], numba.from_dtype(NODE)[:, ::1]
_EDGES, _INTS = numba.from_dtype(EDGE)[::1], int64[::1]
_FLOATS, _NOISE, _ROWS = float64[::1], float64[:, ::1], float32[:, ::1]

_MAX_CONSIDERED = 16  # of a root's actions, by Gumbel search
_C_VISIT, _C_SCALE = 50, 0.1
_PB_C_INIT, _PB_C_BASE = 1.25, 19_652
_DIRICHLET_FRACTION = 0.25
_EPSILON, _LOWEST_LOGIT = 1e-8, -1e9


@functools.lru_cache(maxsize=2)
def halving_schedule(simulations: int) -> NDArray[np.int32]:
    """Sequential halving: [m, s] is the visits so far of the action that simulation s tries.

    The m actions are tried equally often, then the better half of them, and so on down to two.
    """
    schedule = np.tile(np.arange(simulations, dtype=np.int32), (_MAX_CONSIDERED + 1, 1))
    for moves in range(2, _MAX_CONSIDERED + 1):
        phases, left, done, visits = math.ceil(math.log2(moves)), moves, 0, 0
        while done < simulations:
            rounds = max(1, simulations // (phases * left))
            phase = np.arange(visits, visits + rounds).repeat(left)[: simulations - done]
            schedule[moves, done : done + len(phase)] = phase
            done, visits, left = done + len(phase), visits + rounds, max(2, left // 2)
    return schedule


@kernel(types.Tuple((int64, float64))(_TREE, int64), inline=True)
def _visits_and_q(tree: Nodes, child: Int) -> tuple[Int, float]:
    """An edge's visits, and its value for the side that takes it."""
    return (np.int64(tree[child].visits), -tree[child].value) if child else (0, 0.0)


@kernel(void(_TREE, _EDGES, int64, _FLOATS))
def _improved_logits(tree: Nodes, edges: Edges, index: Int, logits: Any) -> None:
    """A node's logits plus its completed Q-values: an unvisited action gets the mixed value."""
    node = tree[index]
    priors, weighted, low, high, max_visits = 0.0, 0.0, np.inf, -np.inf, 0
    for edge in edges:
        visits, q = _visits_and_q(tree, edge.child)
        if visits:
            prior = max(edge.prior, 1e-38)
            priors, weighted = priors + prior, weighted + prior * q
            low, high, max_visits = min(low, q), max(high, q), max(max_visits, visits)
    mixed_value = node.raw_value
    if max_visits:
        mixed_value = (mixed_value + (node.visits - 1) * weighted / priors) / node.visits
    low, high = min(low, mixed_value), max(high, mixed_value)
    scale = (_C_VISIT + max_visits) * _C_SCALE / max(high - low, _EPSILON)
    for i in range(len(edges)):
        visits, q = _visits_and_q(tree, edges[i].child)
        logits[i] = edges[i].logit + scale * ((q if visits else mixed_value) - low)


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


@kernel(int64(_TREE, int64), inline=True)
def _new_visits(tree: Nodes, child: Int) -> Int:
    """An edge's visits in this search, by which sequential halving goes."""
    return tree[child].visits - tree[child].kept_visits if child else 0


@kernel(int64(_TREE, _EDGES, _FLOATS, int64, _FLOATS))
def _select_gumbel_root(tree: Nodes, edges: Edges, noise: Any, visits: Int, scores: Any) -> Int:
    """The best of the actions that have had just so many visits."""
    _improved_logits(tree, edges, 0, scores)
    for i in range(len(edges)):
        scores[i] += noise[i] if _new_visits(tree, edges[i].child) == visits else -np.inf
    return _argmax(scores)


@kernel(int64(_TREE, _EDGES, int64, _FLOATS))
def _select_gumbel_interior(tree: Nodes, edges: Edges, index: Int, scores: Any) -> Int:
    """The action whose share of the visits lags furthest behind the improved policy."""
    _improved_logits(tree, edges, index, scores)
    _softmax(scores)
    for i in range(len(edges)):
        scores[i] -= _visits_and_q(tree, edges[i].child)[0] / tree[index].visits
    return _argmax(scores)


@kernel(int64(_TREE, _EDGES, int64, _FLOATS))
def _select_puct(tree: Nodes, edges: Edges, index: Int, scores: Any) -> Int:
    """Q-values are scaled between the node's lowest and highest; an unvisited action gets 0."""
    node = tree[index]
    low = high = node.value
    for edge in edges:
        visits, q = _visits_and_q(tree, edge.child)
        if visits:
            low, high = min(low, q), max(high, q)
    pb_c = _PB_C_INIT + math.log((node.visits + _PB_C_BASE + 1) / _PB_C_BASE)
    exploration = pb_c * math.sqrt(node.visits)
    for i in range(len(edges)):
        visits, q = _visits_and_q(tree, edges[i].child)
        scores[i] = exploration * edges[i].prior / (visits + 1)
        scores[i] += (q - low) / max(high - low, _EPSILON) if visits else 0.0
    return _argmax(scores)


@kernel(void(_NODES, _EDGES, boolean, uint64[::1], _NOISE))
def add_noise(nodes: Nodes, edges: Edges, gumbel: bool, streams: Streams, noise: Any) -> None:
    """Draw Gumbel `noise`, (B, A), or mix a flat Dirichlet draw into the roots' priors."""
    for t in range(len(nodes)):
        own, total = edges[nodes[t, 0].first_edge :][: nodes[t, 0].edges], 0.0
        for i in range(len(own)):
            exponential = -math.log(1 - random_fraction(streams, t)) + 1e-300
            noise[t, i] = -math.log(exponential) if gumbel else exponential
            total += exponential
        if not gumbel:
            for i in range(len(own)):
                own[i].prior += _DIRICHLET_FRACTION * (noise[t, i] / total - own[i].prior)


@kernel(void(_NODES, _EDGES, int64, boolean, int32[:, ::1], _NOISE, _FLOATS, _INTS, _INTS, int64))
def simulate(
    nodes: Nodes,
    edges: Edges,
    simulation: Int,
    gumbel: bool,
    schedule: Any,  # from `halving_schedule`
    noise: Any,  # (B, A)
    scratch: Any,  # (A,)
    trees: Any,  # (N,), those to walk
    leaves: Any,  # (B,), filled in with the node that each tree comes to
    size: Int,
) -> None:
    """Walk trees down to an exact or deferred node, or to a new one, node `simulation + 1`."""
    for t in trees:
        tree, index = nodes[t], 0
        while tree[index].edges > 0:
            node = tree[index]
            own, scores = edges[node.first_edge :][: node.edges], scratch[: node.edges]
            if not gumbel:
                edge = own[_select_puct(tree, own, index, scores)]
            elif index:
                edge = own[_select_gumbel_interior(tree, own, index, scores)]
            else:
                visits = schedule[min(len(own), _MAX_CONSIDERED), simulation]
                edge = own[_select_gumbel_root(tree, own, noise[t], visits, scores)]
            if not edge.child:
                edge.child = simulation + 1
                leaf = tree[edge.child]
                leaf.player, leaf.opponent = rules.play(
                    node.player, node.opponent, edge.action, size
                )
                leaf.parent = index
            index = edge.child
        leaves[t] = index


@kernel(int64(_NODES, _EDGES, int64, _INTS, _INTS, _ROWS, int64))
def expand(
    nodes: Nodes,
    edges: Edges,
    used: Int,
    trees: Any,  # (N,), those whose leaf the network has evaluated
    leaves: Any,  # (B,)
    logits: Any,  # (N, A)
    size: Int,
) -> Int:
    """Give the leaves of some trees their edges, from edge `used` on. Returns the edges in use."""
    for row in range(len(trees)):
        node = nodes[trees[row], leaves[trees[row]]]
        squares = rules.legal_moves(node.player, node.opponent, size)
        node.first_edge, node.edges = used, max(1, popcount(squares))
        own, highest, total = edges[used : used + node.edges], _LOWEST_LOGIT, 0.0
        for edge in own:
            # The pass, if there is no square.
            edge.action, edge.child = min(lowest_square(squares), size * size), 0
            edge.logit = max(logits[row, edge.action], _LOWEST_LOGIT)
            highest, squares = max(highest, edge.logit), without_lowest(squares)
        for edge in own:
            edge.logit -= highest
            edge.prior = math.exp(edge.logit)
            total += edge.prior
        for edge in own:
            edge.prior /= total
        used += node.edges
    return used


@kernel(int64(_TREE, _EDGES, int64, _TREE, _EDGES, int64, int64))
def _copy_subtree(
    old: Nodes, old_edges: Edges, top: Int, tree: Nodes, edges: Edges, first: Int, used: Int
) -> Int:
    """Copy node `top` to the root, and its descendants, level by level, from node `first` on."""
    tree[0] = old[top]
    tree[0].parent = -1
    index, free = 0, first
    while index < free:
        node = tree[index]
        source, node.first_edge, node.kept_visits = node.first_edge, used, node.visits
        for i in range(node.edges):
            edges[used] = old_edges[source + i]
            child, edges[used].child = edges[used].child, 0
            if child and free < len(tree):  # the deepest nodes may find no room
                tree[free] = old[child]
                tree[free].parent, edges[used].child = index, free
                free += 1
            used += 1
        index = index + 1 if index else first
    return used


@kernel(int64(_NODES, _EDGES, _INTS, _INTS, _NODES, _EDGES, int64))
def keep_subtrees(
    old: Nodes,
    old_edges: Edges,
    rows: Any,  # (B,), the old tree that each new one follows; -1 for none
    actions: Any,  # (B,), the action that was played there
    nodes: Nodes,
    edges: Edges,
    first: Int,  # the first node that no simulation will make
) -> Int:
    """Begin each tree with what lay under the action played. Returns the edges in use.

    No two trees may follow the same action of one old tree, so that the old edges' number suffices.
    """
    used = 0
    for t in range(len(nodes)):
        if rows[t] >= 0:
            tree = old[rows[t]]
            for edge in old_edges[tree[0].first_edge :][: tree[0].edges]:
                if edge.action == actions[t] and edge.child and tree[edge.child].edges > 0:
                    used = _copy_subtree(tree, old_edges, edge.child, nodes[t], edges, first, used)
    return used


@kernel(void(_NODES, _INTS))
def backward(nodes: Nodes, leaves: Any) -> None:
    """Count the raw value of each tree's leaf, (B,), at every node from there to the root."""
    for t in range(len(nodes)):
        index = leaves[t]
        if index < 0:  # a kept root has been counted
            continue
        value = nodes[t, index].raw_value
        while index >= 0:
            node = nodes[t, index]
            node.visits += 1
            node.value += (value - node.value) / node.visits
            index, value = node.parent, -value


@kernel(void(_NODES, _EDGES, int32[:, ::1], _ROWS))
def summarise(nodes: Nodes, edges: Edges, visits: Any, q_values: Any) -> None:
    """Fill in the visits and Q-values, (B, A), of the roots' visited actions."""
    for t in range(len(nodes)):
        for edge in edges[nodes[t, 0].first_edge :][: nodes[t, 0].edges]:
            if edge.child:
                visits[t, edge.action], q_values[t, edge.action] = _visits_and_q(
                    nodes[t], edge.child
                )


@kernel(void(_NODES, _EDGES, boolean, _NOISE, _FLOATS, _FLOATS, _INTS, _ROWS))
def choose_actions(
    nodes: Nodes,
    edges: Edges,
    gumbel: bool,
    noise: Any,  # (B, A)
    draws: Any,  # (B,), from 0 to 1, by which PUCT draws its action; NaN for the most visited
    scratch: Any,  # (A,)
    actions: Any,  # (B,), filled in
    policy: Any,  # (B, A), filled in
) -> None:
    """Each root's action and policy, once the search has ended."""
    for t in range(len(nodes)):
        tree, own = nodes[t], edges[nodes[t, 0].first_edge :][: nodes[t, 0].edges]
        if not len(own):
            continue
        shares, max_visits, total = scratch[: len(own)], 0, 0
        for edge in own:
            max_visits = max(max_visits, _new_visits(tree, edge.child))
            total += _visits_and_q(tree, edge.child)[0]
        for i in range(len(own)):
            shares[i] = _visits_and_q(tree, own[i].child)[0] / total
        if gumbel:
            chosen = _select_gumbel_root(tree, own, noise[t], max_visits, shares)
            _improved_logits(tree, own, 0, shares)
            _softmax(shares)
        else:
            chosen, left = _argmax(shares), draws[t]
            for i in range(len(own)):
                chosen = i if 0 <= left < shares[i] else chosen
                left -= shares[i]
        actions[t] = own[chosen].action
        for i in range(len(own)):
            policy[t, own[i].action] = shares[i]
