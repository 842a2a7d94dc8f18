import tracemalloc

import numpy as np
import pytest

from agents import tree_search
from agents.tree.kernels import halving_schedule
from agents.tree.search import Subtrees, TreeSearch, require_room, tree_bytes
from othello_env import PASS, InputError, Position, PositionBatch, RunError
from solvers import solve_batch
from tests import oracle
from tests.solvers.plain_search import scattered
from tests.stored import random_game

METHODS = ["gumbel", "puct"]
WEIGHTS = np.random.default_rng(0).integers(-512, 513, (128, 66)).astype(np.float32) / 4096
MIDGAMES = PositionBatch(oracle.random_position(seed, 20 + seed) for seed in range(24))


def blank(observations, masks):
    return np.zeros(masks.shape), np.zeros(len(masks))


def linear(observations, masks):
    outputs = observations[:, :2].reshape(-1, 128).astype(np.float32) @ WEIGHTS
    return outputs[:, :65], (outputs[:, 65] / 4).clip(-1, 1)


def endgames(empties):
    makers = oracle.random_position, scattered
    return PositionBatch(make(seed, empties) for seed in range(60) for make in makers)


def throws(batch, actions):
    truth, rows = solve_batch(batch, all_moves=True, wld=True), np.flatnonzero(~batch.is_over)
    return np.count_nonzero(truth.move_scores[rows, actions[rows]] < truth.scores[rows])


MCTX_VISITS = {
    "gumbel": [
        [2, 2, 2, 1, 2, 7, 1, 4, 1, 1, 1, 1, 1, 6],
        [1, 3, 3, 1, 1, 10, 1, 1, 11],
        [1, 2, 1, 2, 1, 2, 1, 1, 8, 8, 4, 1],
    ],
    "puct": [[32], [1, 31], [32]],
}


@pytest.mark.parametrize(("method", "expected"), MCTX_VISITS.items())
def test_the_visits_are_those_that_mctx_gives(method, expected):
    """benchmarks/tree_search.py has the same network, and makes the whole comparison."""
    rng, batch = np.random.default_rng(25), PositionBatch.initial(256)
    for _ in range(25):
        batch = batch.play((batch.masks + rng.random((256, 65))).argmax(axis=1))
    visits = tree_search(batch[:3], linear, 32, method, noise=False).visits
    assert [row[row > 0].tolist() for row in visits] == expected


def test_sequential_halving_spends_the_budget_on_ever_fewer_moves():
    assert halving_schedule(16)[4].tolist() == [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5]
    assert halving_schedule(4)[1].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("simulations", [1, 5, 40])
def test_results_are_legal_distributions(method, simulations):
    found = tree_search(MIDGAMES, linear, simulations, method, seed=0)
    assert (found.visits.sum(axis=1) == simulations).all()
    assert np.allclose(found.policy.sum(axis=1), 1)
    assert not (found.policy + found.visits)[MIDGAMES.masks == 0].any()
    assert found.visits[np.arange(len(MIDGAMES)), found.actions].all()


@pytest.mark.parametrize("method", METHODS)
def test_the_rules_alone_decide_short_endgames_with_their_passes(method):
    batch = endgames(3)
    assert batch.masks[:, PASS].any()
    assert batch.is_over.any()
    found = tree_search(batch, blank, 400, method, noise=False)
    assert throws(batch, batch.masks.argmax(axis=1)) > 0 == throws(batch, found.actions)
    over, truth = batch.is_over, solve_batch(batch, wld=True).scores
    assert (found.values[over] == truth[over]).all()
    assert (found.actions[over] == -1).all()
    assert not found.policy[over].any()
    # Gumbel search gives the two best moves half of the visits each, and so of the mean.
    forced = batch.masks.sum(axis=1) == 1 if method == "gumbel" else ~over
    assert np.mean(np.abs(found.values - truth)[forced]) < 0.1


@pytest.mark.parametrize("method", METHODS)
def test_exact_leaves_replace_the_network(method):
    batch, calls = endgames(9), []

    def evaluate(observations, masks):
        calls.append(len(masks))
        return blank(observations, masks)

    batch = batch[batch.masks[:, PASS] == 0]
    found = tree_search(batch, evaluate, 200, method, noise=False, exact=8)
    assert calls == [np.count_nonzero(~batch.is_over)]
    assert throws(batch, found.actions) == 0


@pytest.mark.parametrize("method", METHODS)
def test_noise_follows_the_seed_and_no_tree_depends_on_the_others(method):
    def search(batch, **options):
        return tree_search(batch, linear, 16, method, **options).visits

    assert np.array_equal(search(MIDGAMES, seed=1)[:5], search(MIDGAMES[:5], seed=1))
    assert not np.array_equal(search(MIDGAMES, seed=1), search(MIDGAMES, seed=2))
    assert np.array_equal(search(MIDGAMES, noise=False)[7:], search(MIDGAMES[7:], noise=False))


def test_one_gumbel_simulation_draws_from_the_logits():
    def evaluate(observations, masks):
        logits = np.where(masks, 0.0, np.nan)
        logits[:, 19], logits[:, 26] = np.log(2), -np.inf
        return logits, np.zeros((len(masks), 1))

    actions = tree_search(PositionBatch.initial(4000), evaluate, 1, seed=0).actions
    assert np.bincount(actions)[[19, 26, 37, 44]] / 4000 == pytest.approx(
        [0.5, 0, 0.25, 0.25], abs=0.03
    )


def test_a_constant_shape_changes_no_result():
    batch, sizes = endgames(4), []

    def evaluate(observations, masks):
        sizes.append(len(masks))
        assert masks.any(axis=1).all()
        return linear(observations, masks)

    padded = tree_search(batch, evaluate, seed=0, constant_shape=True)
    assert set(sizes) == {len(batch)}
    assert np.array_equal(padded.policy, tree_search(batch, linear, seed=0).policy)


def test_a_torch_network_needs_no_conversion():
    torch = pytest.importorskip("torch")
    weights = torch.tensor(WEIGHTS, requires_grad=True)

    def evaluate(observations, masks):
        outputs = torch.from_numpy(observations[:, :2]).flatten(1).float() @ weights
        return outputs[:, :65], (outputs[:, 65:] / 4).clamp(-1, 1)

    both = (tree_search(MIDGAMES, each, seed=0).visits for each in (evaluate, linear))
    assert np.array_equal(*both)


@pytest.mark.parametrize("simulations", [4, 200])
def test_a_search_keeps_within_the_memory_that_is_stated(simulations):
    batch = PositionBatch(oracle.random_position(seed, 32) for seed in range(40))
    batch = batch[np.arange(20_000 // simulations) % 40]
    tree_search(batch[:2], blank, simulations)
    tracemalloc.start()
    try:
        tree_search(batch, blank, simulations, seed=0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 0.5 < peak / (len(batch) * tree_bytes(simulations)) <= 1
    with pytest.raises(InputError, match=r"would take 21\.0 GB, over the limit of 8 GB"):
        require_room(5_000_000, 4)


def test_no_positions_and_very_many_moves():
    assert tree_search([], blank).policy.shape == (0, 65)
    wide = Position.parse(("--------" + "OOOOOOOO" + "XXXXXXXX" + "OOOOOOOO") * 2 + " X")
    assert tree_search([wide], linear, 50).visits.sum() == 50


@pytest.mark.parametrize(
    ("evaluate", "error", "cause"),
    [
        (lambda o, m: m, InputError, "must return logits and values"),
        (lambda o, m: (m[:, :64], m[:, 0]), InputError, r"not \(24, 64\) and \(24,\)"),
        (lambda o, m: (m, m), InputError, r"not \(24, 65\) and \(24, 65\)"),
        (lambda o, m: (m * np.nan, m[:, 0]), InputError, "logit that is NaN"),
        (lambda o, m: (m, m[:, 0] * np.nan), InputError, "the value NaN"),
        (lambda o, m: (m, m[:, 64] + 7), InputError, "the value 7, which is not from -1 to 1"),
        (lambda o, m: 1 / 0, RunError, "evaluate raised ZeroDivisionError at test_tree_search"),
        (None, InputError, "evaluate must be a function"),
    ],
)
def test_a_faulty_function_is_explained(evaluate, error, cause):
    with pytest.raises(error, match=cause):
        tree_search(MIDGAMES, evaluate)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"simulations": 0}, "simulations must be"),
        ({"simulations": 1_000_000, "batch": PositionBatch.initial(27)}, "over the limit of 8 GB"),
        ({"method": "gumble"}, "Did you mean 'gumbel'"),
        ({"exact": 60}, "exact must be"),
        ({"value": "discs"}, "unknown value"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_arguments_are_refused_at_once(options, cause):
    with pytest.raises(InputError, match=cause):
        tree_search(**{"batch": MIDGAMES, **options}, evaluate=lambda *_: pytest.fail("called"))


@pytest.mark.parametrize("size", [4, 6, 8])
@pytest.mark.parametrize("value", ["outcome", "margin"])
def test_every_board_and_meaning_gives_each_moves_true_value(size, value):
    """With one empty square the rules end each game, and with six the solver values each leaf."""
    for empties, exact in ((1, 0), (6, 6)):
        batch = PositionBatch(oracle.random_position(seed, empties, size) for seed in range(40))
        batch = batch if exact else batch[batch.masks[:, -1] == 0]
        options = {"exact": exact, "value": value, "size": size, "constant_shape": True}
        found = tree_search(batch.boards, blank, 16, seed=0, **options)
        scores = solve_batch(batch, all_moves=True).move_scores
        truth = np.sign(scores) if value == "outcome" else scores / size**2
        np.testing.assert_allclose(found.move_values, np.where(batch.masks, truth, np.nan), 1e-6)
        batch.play(found.actions)


def test_a_network_or_a_batch_of_another_size_is_refused():
    six = PositionBatch.initial(2, size=6)
    with pytest.raises(InputError, match=r"shape \(2, 37\).*not \(2, 65\)"):
        tree_search(six, lambda *_: (np.zeros((2, 65)), np.zeros(2)))
    with pytest.raises(InputError, match=r"6x6.*8x8"):
        tree_search(six, blank, size=8)


def fixed_network(boards):
    """Logits and values on 6x6 that depend on the board alone."""
    mixed = (boards[:, 0] * np.uint64(0x9E3779B97F4A7C15) ^ boards[:, 1]) % np.uint64(10_007)
    logits = np.sin(mixed[:, None] * np.arange(1.0, 38)).astype(np.float32)
    return logits, np.cos(mixed).astype(np.float32)


def six_by_six(plies):
    games = [random_game(seed, 6).positions() for seed in range(30)]
    return PositionBatch([each[plies] for each in games if len(each) > plies + 2])


@pytest.mark.parametrize("method", ["gumbel", "puct"])
@pytest.mark.parametrize("plies", [6, 27])
def test_deferred_logits_give_the_same_tree_for_fewer_predictions(method, plies):
    def search(values_alone):
        asked = []

        def predict(boards):
            asked.append(len(boards))
            return fixed_network(boards)

        searcher = TreeSearch(predict, 6, 12, "margin", method, values_alone=values_alone)
        return vars(searcher.run(six_by_six(plies).boards.copy())), sum(asked)

    (whole, many), (deferred, few) = search(None), search(lambda boards: fixed_network(boards)[1])
    np.testing.assert_equal(deferred, whole)
    assert few < many


@pytest.mark.parametrize("method", ["gumbel", "puct"])
def test_a_kept_subtree_adds_its_visits_to_the_next_search(method):
    searcher = TreeSearch(fixed_network, 6, 40, "margin", method)
    before = six_by_six(6)
    first, trees = searcher.grow(before.boards.copy())
    rows = np.arange(len(before))
    after, kept_visits = before.play(first.actions).boards.copy(), first.visits[rows, first.actions]
    rows[0], kept_visits[0] = -1, 1
    second, grown = searcher.grow(after, kept=Subtrees(trees, rows, first.actions))
    assert second.visits.sum(axis=1).tolist() == (40 + kept_visits - 1).tolist()
    np.testing.assert_allclose(second.policy.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_equal(second.policy[0], searcher.run(after).policy[0])
    for tree in grown.nodes:
        for index in np.flatnonzero(tree["visits"]):
            node = tree[index]
            position = Position(int(node["player"]), int(node["opponent"]), True, 6)
            for edge in grown.edges[node["first_edge"] :][: node["edges"]]:
                if edge["child"]:
                    child, played = tree[edge["child"]], position.play(edge["action"])
                    assert (child["player"], child["opponent"]) == (played.player, played.opponent)
                    assert child["parent"] == index
