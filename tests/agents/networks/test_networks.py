import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from agents.networks.architecture import Architecture, Network
from agents.networks.features import encode
from othello_env import PASS, Position, PositionBatch, transform_boards, transform_masks
from othello_env._runtime.threads import _thread_pools
from othello_env.game.boards import as_boards, masks_of
from othello_env.game.streams import game_streams
from othello_env.play.players import Turns
from tests import oracle

MUST_PASS = Position.parse("OX" + "-" * 62 + " X")
POSITIONS = [MUST_PASS, *(oracle.random_position(seed, 1 + seed) for seed in range(58))]
BOARDS = as_boards(POSITIONS)
ARCHITECTURES = [
    Architecture(kind, 16, 2, features) for kind in ("mlp", "cnn") for features in (True, False)
] + [Architecture("graph", 16, 2), Architecture("ntuple", 16, 2)]
# What the model format makes of fixed weights.
SIGNATURES = [
    (0.37838, -0.02788),
    (-0.47793, -0.05487),
    (0.81271, 0.02433),
    (-1.30781, 0.08226),
    (-2.00889, -0.0508),
    (1.01974, -0.03655),
]


def random_weights(architecture):
    rng = np.random.default_rng(0)
    return {k: rng.normal(size=v).astype(np.float32) for k, v in architecture.shapes().items()}


def turns_of(boards):
    return Turns(PositionBatch(boards), game_streams(0, range(len(boards))))


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_the_values_alone_are_the_values(architecture):
    network = Network(architecture, random_weights(architecture))
    np.testing.assert_allclose(network.values(BOARDS), network.evaluate(BOARDS)[1], atol=1e-6)


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_numpy_and_torch_agree(architecture):
    pytest.importorskip("torch")
    from agents.networks.module import NetworkModule

    module, weights = NetworkModule(architecture), random_weights(architecture)
    module.load(weights)
    for boards in (BOARDS, BOARDS[:1]):
        for ours, theirs in zip(
            Network(architecture, weights).evaluate(boards), module(boards), strict=True
        ):
            np.testing.assert_allclose(ours, theirs.detach().numpy(), atol=1e-3)


@pytest.mark.parametrize("architecture", ARCHITECTURES, ids=str)
def test_the_highest_logit_is_legal_with_no_mask(architecture):
    actions = Network(architecture, random_weights(architecture)).logits(BOARDS).argmax(axis=1)
    assert masks_of(BOARDS, 8)[np.arange(len(BOARDS)), actions].all()
    assert actions[0] == PASS


def signature(architecture):
    """A mix of the outputs for fixed weights, which no library's generator chooses."""
    weights = {
        name: np.sin(np.arange(np.prod(shape)) ** 2 + len(name)).reshape(shape).astype(np.float32)
        for name, shape in architecture.shapes().items()
    }
    logits, values = Network(architecture, weights).evaluate(BOARDS)
    return [float(each @ np.cos(np.arange(len(each)))) for each in (logits[logits > -1e3], values)]


@pytest.mark.parametrize(
    ("architecture", "expected"), list(zip(ARCHITECTURES, SIGNATURES, strict=True)), ids=str
)
def test_stored_weights_mean_what_they_did(architecture, expected):
    np.testing.assert_allclose(signature(architecture), expected, atol=2e-4)


def test_the_mlp_treats_symmetric_positions_alike():
    architecture = Architecture("mlp", 32, 3)
    network = Network(architecture, random_weights(architecture))
    logits, values = network.evaluate(BOARDS)
    assert values.std() > 0.01
    for symmetry in range(8):
        turned_logits, turned_values = network.evaluate(transform_boards(BOARDS, symmetry, size=8))
        np.testing.assert_allclose(turned_logits, transform_masks(logits, symmetry), atol=1e-3)
        np.testing.assert_allclose(turned_values, values, atol=1e-4)


def test_move_features_agree_with_the_oracle():
    planes, places, moves, flipped, flippers = encode(BOARDS, True, 8)
    expected = [(i, m) for i, p in enumerate(POSITIONS) for m in p.legal_moves() if m < PASS]
    assert [divmod(place, 64) for place in places.tolist()] == expected
    for index, (row, move) in enumerate(expected):
        squares, side = str(POSITIONS[row]).split()
        after, other = oracle.play(str(POSITIONS[row]), move).split()
        discs, replies = oracle.flipped(squares, side, move), oracle.placements(after, other)
        assert (flipped[flippers == index] - 64 * row).tolist() == sorted(discs)
        assert 2 * moves[index, 5] + 4 == len(discs) + 1
        assert 2 * moves[index, 11] == len(replies) - len(oracle.placements(squares, other))
        assert moves[index, 14] / 2 == len({0, 7, 56, 63} & set(replies))
    assert np.array_equal(planes[9, :, :3].T.reshape(3, 8, 8), POSITIONS[9].observation())


def test_odd_regions_do_not_wrap_round_the_edge():
    squares = ["X"] * 64
    for empty in (7, 8, 17, 61, 62, 63):  # h1; a2 and b3; f8 to h8
        squares[empty] = "-"
    planes = encode(as_boards(["".join(squares) + " X"]), True, 8).planes
    assert np.flatnonzero(planes[0, :, 4]).tolist() == [7, 61, 62, 63]


def test_products_run_on_one_thread_and_the_callers_setting_is_kept(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in _thread_pools().info()}

    architecture, seen = ARCHITECTURES[0], []
    network = Network(architecture, random_weights(architecture))
    monkeypatch.setattr(Architecture, "evaluate", lambda *_: seen.append(threads()) or (0, 0))
    with threadpool_limits(2, "blas"):
        network.evaluate(BOARDS)
        assert (seen, threads()) == ([{1}], {2})
