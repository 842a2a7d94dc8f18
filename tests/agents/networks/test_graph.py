import zlib

import numpy as np

from agents.networks import graph as layout
from agents.networks.architecture import Architecture, Network
from agents.networks.graph import ON, encode_graphs, node_counts, stable_discs
from othello_env import Position
from othello_env.game.boards import as_boards
from tests import oracle
from tests.agents.networks.test_networks import BOARDS, POSITIONS, random_weights
from tests.solvers.plain_search import scattered

GRAPHS = encode_graphs(BOARDS, 8)


def node_squares(position):
    squares = str(position)[:64]
    empty = {square for square in range(64) if squares[square] == "-"}
    notable = {0, 7, 56, 63, *oracle.placements(squares, "X"), *oracle.placements(squares, "O")}
    return sorted(empty if len(empty) <= 16 else empty & notable)


def test_the_nodes_and_the_legal_moves_agree_with_the_oracle():
    expected = [len(node_squares(position)) for position in POSITIONS]
    assert node_counts(BOARDS, 8).tolist() == GRAPHS.present.sum(1).tolist() == expected
    legal = [(i, move) for i, p in enumerate(POSITIONS) for move in p.legal_moves() if move < 64]
    assert [divmod(place, 64) for place in GRAPHS.places.tolist()] == legal


def test_a_node_sees_along_its_rays():
    squares = list("-" * 64)
    squares[9], squares[27], squares[7] = "X", "O", "O"  # b2, d4 and h1, seen from a1
    node = encode_graphs(as_boards(["".join(squares) + " X"]), 8).nodes[0, 0]
    rays = ["".join("XO-"[k] for k in seen.nonzero()[1]) for seen in node[:168].reshape(8, 7, 3)]
    assert rays == ["------O", "", "-------", "", "X-O----", "", "", ""]


def test_links_tell_what_a_move_does_to_the_other_squares():
    for row, position in enumerate(POSITIONS):
        nodes, (squares, mover) = node_squares(position), str(position).split()
        for turn, side in enumerate("XO" if mover == "X" else "OX"):
            at = layout._EFFECT + turn * layout._EFFECT_INPUTS
            for j, move in enumerate(nodes):
                effects = GRAPHS.links[row, j, : len(nodes), at : at + layout._EFFECT_INPUTS]
                if move not in oracle.placements(squares, side):
                    assert not effects.any()
                    continue
                after, other = oracle.play(f"{squares} {side}", move).split()
                replies, again = oracle.placements(after, other), oracle.placements(after, side)
                flips = [len(oracle.flipped(after, other, n)) if n in replies else 0 for n in nodes]
                assert effects[:, 0].tolist() == [ON * (node in replies) for node in nodes]
                assert effects[:, 1].tolist() == [ON * (node in again) for node in nodes]
                assert effects[:, 6].tolist() == flips
    forward = GRAPHS.links[..., layout._EFFECT : layout._REVERSE]
    assert np.array_equal(GRAPHS.links[..., layout._REVERSE :], forward.swapaxes(1, 2))


def test_a_boards_result_does_not_depend_on_its_batch():
    architecture = Architecture("graph", 16, 2)
    network = Network(architecture, random_weights(architecture))
    full = as_boards([Position.parse("X" * 64 + " X")])
    boards = np.concatenate([BOARDS, full, BOARDS[::-1], BOARDS])  # several passes, padded
    logits, values = network.evaluate(boards)
    assert values.std() > 0.01
    alone = [network.evaluate(board[None]) for board in boards]
    np.testing.assert_allclose([each[0][0] for each in alone], logits, atol=1e-3)
    np.testing.assert_allclose([each[1][0] for each in alone], values, atol=1e-4)


def test_the_stable_discs_that_saved_networks_see_never_change():
    makers = oracle.random_position, scattered
    positions = [make(seed, 1 + seed % 40) for seed in range(300) for make in makers]
    stable = [stable_discs(each.player, each.player | each.opponent, 8) for each in positions]
    assert zlib.crc32(repr(stable).encode()) == 646_143_630
