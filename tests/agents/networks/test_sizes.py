"""The networks on the small boards."""

import json

import numpy as np
import pytest

from agents import make_agent
from agents.networks import features, graph
from agents.networks.architecture import DEFAULT_SIZES, Architecture, Network
from agents.networks.features import encode
from agents.networks.files import Model, load_model, save_model
from agents.networks.graph import stable_discs
from othello_env import InputError, Position, PositionBatch, transform_boards, transform_masks
from othello_env.game.boards import as_boards
from tests import oracle
from tests.agents.networks.test_networks import random_weights

pytestmark = pytest.mark.parametrize("size", [4, 6])


def sample(size):
    must_pass = Position.parse("OX" + "-" * (size * size - 2) + " X")
    others = [
        oracle.random_position(seed, 1 + seed % (size * size - 4), size) for seed in range(40)
    ]
    return PositionBatch([must_pass, *others])


def saved(folder, size, kind="mlp", **others):
    architecture = Architecture(kind, 16, 2, size=size)
    save_model(folder, Model(architecture, random_weights(architecture), **others))
    return f"model:{folder}"


@pytest.mark.parametrize("kind", DEFAULT_SIZES)
def test_numpy_and_torch_agree_and_play_legally(size, kind):
    pytest.importorskip("torch")
    from agents.networks.module import NetworkModule

    architecture, batch = Architecture(kind, 16, 2, size=size), sample(size)
    weights, boards = random_weights(architecture), as_boards(batch, size)
    ours = Network(architecture, weights).evaluate(boards)
    theirs = NetworkModule(architecture).frozen(weights).evaluate(boards)
    for pair in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(*pair, atol=1e-3)
    assert batch.play(ours[0].argmax(axis=1))[0] == batch[0].play("pass")


@pytest.mark.parametrize("kind", ["mlp", "ntuple"])
def test_tied_networks_treat_symmetric_positions_alike(size, kind):
    architecture, batch = Architecture(kind, 16, 3, size=size), sample(size)
    network = Network(architecture, random_weights(architecture))
    logits, values = network.evaluate(as_boards(batch, size))
    assert values.std() > 0.002
    for symmetry in range(8):
        turned_logits, turned_values = network.evaluate(transform_boards(batch, symmetry))
        np.testing.assert_allclose(turned_logits, transform_masks(logits, symmetry), atol=1e-3)
        np.testing.assert_allclose(turned_values, values, atol=1e-4)


def test_a_tuples_row_is_its_squares_in_base_three(size):
    batch = sample(size)
    rows = features.rows_of(as_boards(batch, size), size)
    assert rows.max() < features.table_rows(size)
    for position, own in zip(batch, rows[::8], strict=True):
        squares, mover = str(position).split()
        digits = ["0" if each == "-" else "1" if each == mover else "2" for each in squares]
        assert own[0] == int("".join(digits[:size][::-1]), 3)
        assert own[size // 2] == size // 2 * 3**size + int("".join(digits[:: size + 1][::-1]), 3)


def test_the_rows_after_a_move_are_those_of_the_board_that_it_leaves(size):
    batch = sample(size)
    rows, squares = batch.masks[:, :-1].nonzero()
    left = features.rows_of(as_boards(batch[rows].play(squares), size), size)
    after = features.rows_after_moves(as_boards(batch, size), size)
    assert np.array_equal(after, left.reshape(len(rows), -1))


def test_the_inputs_agree_with_the_oracle(size):
    batch, area = sample(size), size * size
    planes, places, moves, flipped, flippers = encode(as_boards(batch, size), True, size)
    graphs = graph.encode_graphs(as_boards(batch, size), size)
    expected = [(i, m) for i, p in enumerate(batch) for m in p.legal_moves() if m < area]
    assert [divmod(place, area) for place in places.tolist()] == expected
    assert np.array_equal(graphs.places, places)
    assert np.array_equal(planes[..., :3].swapaxes(1, 2).ravel(), batch.observations.ravel())
    nodes = graphs.nodes.reshape(-1, graph.NODE_INPUTS)[graphs.moves]
    for index, (row, move) in enumerate(expected):
        discs = oracle.flipped(*str(batch[row]).split(), move)
        replies = oracle.placements(*oracle.play(str(batch[row]), move).split())
        assert (flipped[flippers == index] - area * row).tolist() == sorted(discs)
        assert moves[index, 14] / 2 == len({0, size - 1, area - size, area - 1} & set(replies))
        assert moves[index, 4] == batch[row].empties % 2
        assert nodes[index, graph._MOVE + 1] == len(discs)
        assert nodes[index, graph._MOVE + 13] == len(replies)


def test_no_later_move_flips_a_stable_disc(size):
    rng, found = np.random.default_rng(0), 0
    for position in sample(size):
        stable, side = stable_discs(position.player, position.player | position.opponent, size), 0
        found += int(stable).bit_count()
        while not position.is_over:
            position, side = position.play(rng.choice(position.legal_moves())), 1 - side
            assert not stable & ~(position.player, position.opponent)[side]
    assert found > 20
    assert stable_discs(0b110, 2 ** (size * size) - 1, size) == 0b110


def test_a_model_states_its_board_and_refuses_another(size, tmp_path):
    agent = make_agent(spec := saved(tmp_path, size))
    assert all(agent.act(each) in each.legal_moves() for each in sample(size))
    assert agent.evaluate(sample(size))[1].shape == (41,)
    for refused in (lambda: agent.act(Position.initial()), lambda: make_agent(spec, size=8)):
        with pytest.raises(InputError, match=f"plays on {size}x{size}, but the board is 8x8"):
            refused()
    with pytest.raises(InputError, match=f"distilled plays on 8x8, but the board is {size}x{size}"):
        make_agent("distilled").act(Position.initial(size))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"size": {}', '"size": 8', "has size 8"),
        ('"size": {}', '"size": 5', "size must be 4, 6 or 8"),
        ("outcome", "margin", "and value 'margin'"),
        ("outcome", "discs", "must be margin or outcome"),
    ],
)
def test_a_description_must_agree_with_its_weights(size, tmp_path, old, new, cause):
    """The graph network has the same shapes on every board."""
    saved(tmp_path, size, "graph", value_meaning="outcome")
    text = (tmp_path / "model.json").read_text()
    assert (json.loads(text)["version"], load_model(tmp_path).value_meaning) == (2, "outcome")
    (tmp_path / "model.json").write_text(text.replace(old.format(size), new))
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path)
