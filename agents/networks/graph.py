"""The graph network. Its nodes are empty squares, which exchange messages for some rounds.

A small net turns the facts of each link into the strengths of a few relations. In each round a node
receives, for each relation, the others' messages weighted by those strengths, and updates itself.
It spends nothing on the discs' squares, so it is at its cheapest in the endgame.
"""

from typing import Any

from agents.networks.graph_features import LINK_INPUTS, NODE_INPUTS, ON, encode_graphs
from agents.networks.operations import Operations, Parameters, Scores, Shapes, with_biases
from othello_env.game.boards import Boards

_LINK_WIDTH, _RELATIONS, _MESSAGE = 32, 6, 32
# Inputs come in quarters, and a node sums about a dozen links.
GAINS = {"stem_weight": 1 / ON, "link_weight": 1 / ON, "relations_weight": 0.5}


def shapes(width: int, depth: int) -> Shapes:
    """The stored tensors."""
    layers: Shapes = {"stem": (NODE_INPUTS, width), "link": (LINK_INPUTS, _LINK_WIDTH)}
    layers["relations"] = (_LINK_WIDTH, _RELATIONS)
    for i in range(depth):
        layers[f"message{i}"] = (width, _MESSAGE)
        layers[f"block{i}a"] = (width + _RELATIONS * _MESSAGE, width)
        layers[f"block{i}b"] = (width, width)
    return with_biases(layers | {"logit": (width, 1), "value": (width, 1)})


def forward(weights: Parameters, depth: int, size: int, boards: Boards, ops: Operations) -> Scores:
    """Score the legal squares and the boards."""

    def dense(layer: str, array: Any) -> Any:
        rows = array.reshape(-1, array.shape[-1])
        return ops.dense(rows, weights[f"{layer}_weight"], weights[f"{layer}_bias"])

    nodes, links, present, moves, places = map(ops.adopt, encode_graphs(boards, size))
    count, most = present.shape
    relations = dense("relations", ops.relu(dense("link", links)))
    relations = relations.reshape(count, most, most, -1).swapaxes(2, 3) * present[:, None, None]
    relations = relations.reshape(count, most * _RELATIONS, most)
    state = dense("stem", nodes)
    for i in range(depth):
        active = ops.relu(state, in_place=False)
        received = relations @ dense(f"message{i}", active).reshape(count, most, -1)
        inner = dense(f"block{i}a", ops.join(active, received.reshape(count * most, -1)))
        state = state + dense(f"block{i}b", ops.relu(inner))
    active = ops.relu(state, in_place=False)
    values = (dense("value", active).reshape(count, most) * present).sum(1) / present.sum(1).clip(1)
    return Scores(ops.take(dense("logit", active), moves), places, values)
