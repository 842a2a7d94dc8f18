import csv
import shutil
import signal

import numpy as np
import pytest

from agents import grade, make_agent
from agents.networks.files import load_model
from agents.networks.inference import Network
from agents.training.config import AlphaZeroConfig
from agents.training.selfplay import play_games
from othello_env import Position, PositionBatch
from othello_env.game.boards import canonical_boards
from othello_env.play.players import Turns
from solvers import solve_batch
from tests.agents.networks.test_networks import random_weights
from tests.support import ROOT

pytest.importorskip("sb3_contrib")
SAMPLE = ROOT / "tests" / "samples" / "alphazero-run"
QUIET = ["train", "alphazero", "--size=4", "--device=cpu", "--set=reports=1", "--set=ladder=[]"]
QUIET += ["--set=games=2"]
TINY = [*QUIET, "--network=mlp", "--set=width=8", "--set=shard_games=4", "--set=batch_size=32"]


@pytest.fixture(autouse=True)
def _no_picture(monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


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


def thrown(folder):
    """The won positions in which a model with 200 simulations plays a move that does not win."""
    batch = every_position()
    truth = solve_batch(batch, all_moves=True)
    batch, scores = batch[truth.scores > 0], truth.move_scores[truth.scores > 0]
    agent = make_agent(f"model:simulations=200:{folder}")
    actions = agent.choose(Turns(batch, np.zeros(len(batch), np.uint64)))
    return np.count_nonzero(scores[range(len(batch)), actions] <= 0)


def test_from_nothing_it_throws_no_won_4x4_position(othello, tmp_path):
    settings = "width=64 depth=2 shards=1 shard_games=512 batch_size=512 explore=0.5 reuse=4"
    command = [*QUIET, *(f"--set={each}" for each in settings.split()), "--set=value=outcome"]
    (summary,) = othello(*command, "--steps=40000", "--out", tmp_path, "--json").json_lines
    stored = load_model(tmp_path).training["settings"]
    assert (stored["exact"], stored["solve_at"]) == (0, 0)
    assert thrown(tmp_path) == 0 < thrown(SAMPLE)  # the search alone would not do
    with (tmp_path / "progress.csv").open() as file:
        first, last = csv.DictReader(file)
    # The opening has so few positions that an untrained network may throw none.
    for column in ("midgame/thrown_rate", "endgame/thrown_rate"):
        assert float(last[column]) < float(first[column]) / 3
    assert float(last["midgame/value_error"]) < float(first["midgame/value_error"])
    assert all(stage["exact"] for stage in summary["by_stage"].values())


def test_from_nothing_it_learns_8x8(othello, tmp_path):
    """Random play loses over 9 discs a move."""
    command = [*QUIET, "--size=8", "--set=width=32", "--set=depth=1", "--set=shards=1"]
    assert othello(*command, "--steps=150000", "--out", tmp_path).status == 0
    assert grade(f"model:{tmp_path}", "eight")["mean_disc_loss"] < 6


def test_the_defaults_follow_the_board_and_the_start_and_yield_to_a_setting():
    def chosen(**settings):
        config = AlphaZeroConfig(**settings)
        return config.simulations, config.trace, config.learning_rate

    assert chosen(size=8) == (4, 1.0, 0.03)
    assert chosen(size=6) == (12, 0.8, 0.05)
    assert chosen(size=8, init="alphazero") == (12, 0.8, 0.01)
    assert chosen(size=8, simulations=9, trace=0, learning_rate=0.1) == (9, 0.0, 0.1)


def games(shard_games=24, **settings):
    config = AlphaZeroConfig(network="mlp", width=8, shard_games=shard_games, **settings)
    network = Network(config.architecture(), random_weights(config.architecture()))
    played = play_games(config, network, seed=0)
    return played, PositionBatch(played.boards, size=config.size)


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
    assert np.abs(16 * played.values - solve_batch(batch).scores).mean() < 0.5  # discs


def test_a_full_trace_gives_the_result_of_a_game_that_follows_the_policy():
    """One simulation of PUCT is a policy of one move. Positions come last first."""
    settings = {"simulations": 1, "search": "puct", "explore": 0.0, "opening_plies": 0}
    played, _ = games(size=4, trace=1.0, shard_games=1, **settings)
    last = PositionBatch(played.boards[:1], size=4).play(played.policy[:1].argmax(axis=1))
    assert last.is_over.all()
    assert last.final_scores[0] != 0
    expected = -last.final_scores[0] / 16 * (-1) ** np.arange(len(played.values))
    np.testing.assert_allclose(played.values, expected, atol=1e-5)


def test_neither_ctrl_c_nor_the_workers_change_a_run(othello, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from agents.training.alphazero import AlphaZeroLearner

    command = [*TINY, "--network=cnn", "--set=depth=1", "--steps=300", "--set=replay_size=100"]
    assert othello(*command, "--workers=1", "--out", tmp_path / "whole").status == 0
    advance = AlphaZeroLearner.advance

    def interrupted(learner, rate):
        signal.raise_signal(signal.SIGINT)
        return advance(learner, rate)

    with monkeypatch.context() as patch:
        patch.setattr(AlphaZeroLearner, "advance", interrupted)
        for _ in range(2):
            assert othello(*command, "--workers=2", "--out", tmp_path / "cut").status == 130
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    local |= {"scheduler_kwargs": {"dashboard": False}, "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        resumed = othello(
            *command, "--cluster", cluster.scheduler_address, "--out", tmp_path / "cut"
        )
    assert (resumed.status, "Resuming" in resumed.err) == (0, True)
    np.testing.assert_equal(*(load_model(tmp_path / name).tensors for name in ("whole", "cut")))


def test_the_stored_sample_plays_and_resumes(othello, tmp_path):
    folder = shutil.copytree(SAMPLE, tmp_path / "run")
    model, start = load_model(folder), Position.initial(4)
    assert (model.architecture.size, model.value_meaning) == (4, "outcome")
    assert make_agent(f"model:simulations=4:{folder}").act(start) in start.legal_moves()
    steps = model.training["steps"]
    again = ["--config", folder / "config.json", f"--steps={steps + 1}", "--out", folder]
    assert f"after {steps} steps" in othello("train", "alphazero", *again).err
    assert load_model(folder).training["steps"] > steps


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size=5"], "size must be 4, 6 or 8"),
        (["--size=6", "--init=ppo"], "ppo is for 8x8, but the run is for 6x6"),
        (["--size=4", "--init=alphazero"], "not for 4x4"),
        (["--size=6", "--set=ladder=ppo"], "ppo plays on 8x8, but the board is 6x6"),
        (["--size=4", "--set=opening_plies=12"], "from 0 to 11"),
        (["--simulations=0"], "simulations must be"),
        (["--set=value=discs"], "Choose from: margin, outcome"),
        (["--set=search=uct"], "Did you mean 'puct'"),
        (["--simulations=10000", "--set=shard_games=4000"], "at most 20,000,000"),
        (["--workers=1", "--cluster=nowhere"], "not both"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(othello, tmp_path, arguments, message):
    result = othello("train", "alphazero", *arguments, "--out", tmp_path / "run")
    assert (result.status, (tmp_path / "run").exists()) == (2, False)
    assert message in result.err
