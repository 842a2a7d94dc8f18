import numpy as np
import pytest

from agents import make_agent, train
from agents.networks.architecture import Architecture, Network
from agents.training.selfplay import play_shard
from agents.training.settings import AlphaZeroSettings
from agents.tree.search import TreeSearch
from othello_env import PositionBatch
from othello_env.game.boards import canonical_boards
from othello_env.play.players import Turns
from solvers import solve_batch
from tests.agents.networks.test_networks import random_weights
from tests.agents.training.tiny import QUIET, SAMPLES, TINY, checkpoint, config, ctrl_c, history


def every_position():
    """Each unfinished 4x4 position that play can reach, once under symmetry."""
    levels, level = [], PositionBatch.initial(1, size=4)
    while len(level):
        levels.append(level.boards)
        rows, actions = level.masks.nonzero()
        after = canonical_boards(level[rows].play(actions).boards.copy(), 4)
        level = PositionBatch(np.unique(after, axis=0), size=4)
        level = level[~level.is_over]
    return PositionBatch(np.unique(np.concatenate(levels), axis=0), size=4)


def wins_lost(folder, step=1):
    """The won positions in which a model with 200 simulations plays a move that does not win."""
    batch = every_position()[::step]
    truth = solve_batch(batch, all_moves=True)
    batch, scores = batch[truth.scores > 0], truth.move_scores[truth.scores > 0]
    agent = make_agent(f"model:simulations=200:{folder}")
    actions = agent.choose(Turns(batch, np.zeros(len(batch), np.uint64)))
    return np.count_nonzero(scores[range(len(batch)), actions] <= 0)


def test_from_nothing_it_loses_no_won_4x4_position(tmp_path):
    settings = {"size": 4, "width": 64, "depth": 2, "shards": 1, "shard_games": 512}
    settings |= {"batch_size": 512, "explore": 0.5, "reuse": 4, "value": "outcome"}
    summary = train("alphazero", tmp_path, steps=40_000, **QUIET, **settings)
    stored = config(tmp_path)["settings"]
    assert (stored["exact"], stored["solve_at"]) == (0, 0)
    assert wins_lost(tmp_path) == 0
    assert wins_lost(SAMPLES / "alphazero-run", step=4) > 0  # the search alone would not do
    first, last = history(tmp_path)
    # The opening has so few positions that an untrained network may lose none.
    for column in ("midgame/thrown_rate", "endgame/thrown_rate"):
        assert last[column] < first[column] / 3
    assert last["midgame/value_error"] < first["midgame/value_error"]
    assert all(stage["exact"] for stage in summary["by_stage"].values())


@pytest.mark.parametrize("defaults_of", [8, 6])
def test_from_nothing_it_learns_8x8_with_that_boards_defaults_alone(tmp_path, defaults_of):
    """The solver labels no midgame position, so self-play alone can teach that stage.

    The figures come to about 8 and 16.7 discs, and with 6x6's defaults to 10.5 and 19.4. A tenth
    of the learning rate, a low `value_weight` or large rounds each put the second above 19.
    """
    names = "simulations trace explore shard_games replay_size batch_size value_weight"
    other = AlphaZeroSettings.from_chosen({"size": defaults_of})
    settings = {name: getattr(other, name) for name in names.split() if defaults_of != 8}
    train("alphazero", tmp_path, steps=40_000, width=32, depth=1, shards=1, **QUIET, **settings)
    _, last = history(tmp_path)
    has_learned = last["midgame/discs_lost_estimated"] < 10 and last["endgame/value_error"] < 18
    assert has_learned == (defaults_of == 8)


def games(shard_games=24, **chosen):
    settings = AlphaZeroSettings.from_chosen({"shard_games": shard_games, **chosen})
    architecture = Architecture.sized("mlp", 8, size=settings.size)
    played = play_shard(settings, Network(architecture, random_weights(architecture)), seed=0)
    return played, PositionBatch(played.boards, size=settings.size)


@pytest.mark.parametrize("value", ["margin", "outcome"])
def test_the_solvers_targets_are_exact(value):
    played, batch = games(size=6, simulations=2, solve_at=7, exact=0, value=value)
    late = batch.empties <= 7
    assert batch.masks[late, 36].any()
    assert not played.policy[batch.masks == 0].any()
    truth = solve_batch(batch[late], all_moves=True)
    scale = np.sign if value == "outcome" else lambda scores: scores / 36
    np.testing.assert_allclose(played.values[late], scale(truth.scores), atol=1e-6)
    gaps = (scale(truth.scores)[:, None] - scale(truth.move_scores)) * batch.masks[late]
    np.testing.assert_allclose(played.regrets[late], gaps, atol=2e-3)
    assert np.array_equal(played.policy[late] > 0, (gaps == 0) & (batch.masks[late] == 1))


@pytest.mark.parametrize("search", ["gumbel", "puct"])
def test_random_moves_do_not_spoil_the_values_targets(search):
    """With every leaf solved the search is right, and the results of these random games are not."""
    played, batch = games(size=4, simulations=200, exact=12, explore=1.0, trace=1.0, search=search)
    # In discs. PUCT's policy is its visits, some of which go to poor moves.
    most = 0.5 if search == "gumbel" else 0.7
    assert np.abs(16 * played.values - solve_batch(batch).scores).mean() < most


def test_a_move_drawn_from_a_soft_policy_does_not_shrink_the_values_before_it():
    """This network knows nothing, so its policy is even and all that it learns is the result."""
    chosen = {"size": 6, "trace": 1.0, "explore": 0.0, "opening_plies": 0, "shard_games": 1}
    architecture = Architecture.sized("mlp", 8, size=6)
    zeros = {name: 0 * each for name, each in random_weights(architecture).items()}
    played = play_shard(AlphaZeroSettings.from_chosen(chosen), Network(architecture, zeros), seed=0)
    first_ten = np.abs(played.values[-10:])
    assert first_ten.min() == first_ten.max() > 1 / 36


@pytest.mark.parametrize("simulations", [2, 12])
def test_each_search_begins_with_its_own_games_subtree(monkeypatch, simulations):
    grow, kept_visits = TreeSearch.grow, []

    def checked(search, roots, streams, kept):
        found, trees = grow(search, roots, streams, kept)
        assert np.array_equal(trees.nodes[:, 0][["player", "opponent"]].tolist(), roots.tolist())
        kept_visits.append(trees.nodes["kept_visits"].sum())
        return found, trees

    monkeypatch.setattr(TreeSearch, "grow", checked)
    games(size=6, simulations=simulations, exact=2, solve_at=4)
    assert sum(kept_visits) > 10


def test_bfloat16_learns_nearly_the_same(tmp_path):
    weights = []
    for halved in (False, True):
        folder = tmp_path / str(halved)
        train("alphazero", folder, steps=100, bfloat16=halved, **TINY["alphazero"])
        weights.append(checkpoint(folder)["network/stem_weight"])
    assert 0 < np.abs(weights[0] - weights[1]).mean() < 0.05


def test_a_full_trace_gives_the_result_of_a_game_that_follows_the_policy():
    """One simulation of PUCT is a policy of one move. Positions come last first."""
    settings = {"simulations": 1, "search": "puct", "explore": 0.0, "opening_plies": 0}
    played, _ = games(size=4, trace=1.0, shard_games=1, **settings)
    last = PositionBatch(played.boards[:1], size=4).play(played.policy[:1].argmax(axis=1))
    assert last.is_over.all()
    assert last.final_scores[0] != 0
    expected = -last.final_scores[0] / 16 * (-1) ** np.arange(len(played.values))
    np.testing.assert_allclose(played.values, expected, atol=1e-5)


def test_neither_ctrl_c_nor_the_workers_change_a_run(tmp_path):
    distributed = pytest.importorskip("distributed")
    settings = {**TINY["alphazero"], "network": "cnn", "steps": 300, "replay_size": 100}
    train("alphazero", tmp_path / "whole", workers=1, **settings)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train("alphazero", tmp_path / "cut", workers=2, progress=ctrl_c, **settings)
    assert checkpoint(tmp_path / "cut")["optimiser/stem_weight/step"] > 0
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    local |= {"scheduler_kwargs": {"dashboard": False}, "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        train("alphazero", tmp_path / "cut", cluster=cluster.scheduler_address, **settings)
    np.testing.assert_equal(checkpoint(tmp_path / "cut"), checkpoint(tmp_path / "whole"))
