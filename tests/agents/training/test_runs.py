import csv
import dataclasses
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents import make_agent
from agents.networks.files import load_model
from agents.training.config import CONFIGS
from othello_env import InputError, PositionBatch
from tests import oracle
from tests.stored import wait_until
from tests.support import COMMAND, ROOT, environment, run_python

pytest.importorskip("sb3_contrib")
SAMPLES = ROOT / "tests" / "samples"
QUICK = ["--threads=1", "--device=cpu", "--set=reports=1", "--set=ladder=random"]
TINY = [*QUICK, "--set=width=8", "--set=games=2", "--set=batch_size=32"]
TINY_PPO = [*TINY, "--set=envs=16", "--set=rollout=4", "--set=snapshot_every=1"]


@pytest.fixture(autouse=True)
def _few_endgames_and_no_picture(monkeypatch, request):
    """Each costs most of a second in every run."""
    if "in_full" not in request.node.name:
        monkeypatch.setattr("agents.training.monitor._PROBE_GAMES", 8)
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())


def checkpoint(folder):
    from agents.training.checkpoints import load_checkpoint

    return load_checkpoint(folder)


def test_a_short_run_in_full(othello, tmp_path):
    """The env raises on an illegal move, so a run that ends has made none."""
    result = othello(
        "train",
        "--out",
        tmp_path,
        "--steps=60000",
        "--set=envs=256",
        "--set=width=32",
        *QUICK,
        "--json",
    )
    (summary,) = result.json_lines
    assert summary["scores"]["random"] > 0.8
    with (tmp_path / "progress.csv").open() as file:
        first, last = csv.DictReader(file)
    assert float(last["score/random"]) > float(first["score/random"])
    assert float(last["discs_lost"]) < float(first["discs_lost"])
    assert float(last["opening/discs_lost_estimated"]) < float(
        first["opening/discs_lost_estimated"]
    )
    assert float(last["endgame/value_error"]) < float(first["endgame/value_error"])
    assert [stage["exact"] for stage in summary["by_stage"].values()] == [False, False, True]
    assert int(last["steps"]) == summary["steps"] >= 60000
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    (events,) = (tmp_path / "tensorboard").iterdir()
    assert b"score/random" in events.read_bytes()

    from agents.networks.module import NetworkModule
    from othello_env.game.boards import as_boards

    positions = [oracle.random_position(seed, 5 + 2 * seed) for seed in range(25)]
    model = load_model(tmp_path)
    here = (
        NetworkModule(model.architecture)
        .frozen(model.tensors)
        .logits(as_boards(positions))
        .argmax(1)
    )
    code = "import sys, agents; print(list(map(agents.make_agent(sys.argv[1]).act, sys.argv[2:])))"
    assert (
        json.loads(run_python("-c", code, f"model:{tmp_path}", *positions).stdout) == here.tolist()
    )


def test_ctrl_c_saves_and_the_same_command_resumes(othello, tmp_path, monkeypatch):
    from agents.training.ppo import PpoLearner

    advance, calls = PpoLearner.advance, []

    def interrupted_in_the_third(learner, rate):
        calls.append(len(learner.memory()))
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        return advance(learner, rate)

    monkeypatch.setattr(PpoLearner, "advance", interrupted_in_the_third)
    command = ["train", "ppo", "--out", tmp_path, "--steps=320", *TINY_PPO]
    stopped = othello(*command)
    assert (stopped.status, checkpoint(tmp_path).headway.steps) == (130, 192)
    assert "Ctrl-C again" in stopped.err
    resumed = othello(*command, "--json")
    assert "after 192 steps" in resumed.err
    assert resumed.json_lines[0]["steps"] == 320
    assert calls == [snapshots * calls[1] for snapshots in range(5)]  # the pool came back
    assert checkpoint(tmp_path).tensors["optimiser/stem_weight/step"] == 10  # and so did Adam

    weights = load_model(tmp_path).tensors
    assert "has finished" in othello(*command).err
    np.testing.assert_equal(load_model(tmp_path).tensors, weights)
    changed = othello(*command, "--solve-at=3")
    assert changed.status == 2
    assert "solve_at was" in changed.err


def test_a_killed_run_resumes(othello, tmp_path):
    arguments = ["train", "--out", str(tmp_path), *TINY_PPO, "--set=reports=10000"]
    curve = tmp_path / "progress.csv"
    with subprocess.Popen([*COMMAND, *arguments, "--steps=640000"], env=environment()) as process:
        try:
            wait_until(lambda: curve.exists() and curve.read_text().count("\n") > 2)
        finally:
            process.kill()
    steps = checkpoint(tmp_path).headway.steps
    resumed = othello(*arguments, f"--steps={steps + 64}", "--json")
    assert resumed.json_lines[0]["steps"] == steps + 64
    assert f"after {steps:,} steps" in resumed.err


def test_minutes_limit_the_learning_over_all_sittings(othello, tmp_path):
    command = ["train", "--out", tmp_path, "--minutes=0.003", "--json", *TINY_PPO]
    (first,), (second,) = othello(*command).json_lines, othello(*command).json_lines
    assert first["learn_seconds"] >= 0.18
    assert second["steps"] == first["steps"] > 0


def test_a_folder_named_like_a_shipped_policy_is_not_taken_for_it(othello, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES / "training-run", "ppo")
    assert othello("train", "--out=next", "--init=ppo", "--steps=64", *TINY_PPO).status == 0
    assert load_model(Path("next")).architecture == load_model(Path("ppo")).architecture
    positions = [oracle.random_position(seed, 30) for seed in range(10)]
    near, far = (make_agent(f"model:{path}") for path in ("ppo", tmp_path / "ppo"))
    assert list(map(near.act, positions)) == list(map(far.act, positions))


def test_a_seed_fixes_a_run_and_near_seeds_share_no_games(othello, tmp_path):
    from agents.training.learner import derived_seed

    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        othello("train", "--out", tmp_path / name, "--steps=128", f"--seed={seed}", *TINY_PPO)
    a, b, c = (load_model(tmp_path / name).tensors["stem_weight"] for name in "abc")
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)
    assert np.diff(sorted(derived_seed(seed, 1, 0) for seed in range(3))).min() > 2**17


def test_a_mix_of_opponents_with_the_solvers_help_and_a_cnn(othello, tmp_path, monkeypatch):
    (tmp_path / "counted.py").write_text(
        "calls = []\ndef play(p):\n    calls.append(p)\n    return p.legal_moves()[0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    result = othello(
        *["train", "--out", tmp_path / "run", "--steps=640", "--network=cnn", *TINY_PPO],
        *["--opponent=self", "--opponent=python:counted:play", "--set=depth=1"],
        *["--solve-at=4", "--regret-at=6", "--regret-weight=1"],
    )
    assert "Trained: cnn of width 8 and depth 1, 640 steps" in result.out
    assert 280 < len(sys.modules.pop("counted").calls) < 360  # half of the replies


def test_distillation_learns_and_ppo_continues_it(othello, tmp_path):
    from othello_env._runtime.files import read_tensors

    distilled, dataset = tmp_path / "distilled", SAMPLES / "dataset-positions"
    settings = [
        "--set=width=32",
        "--set=teacher_games=100",
        "--set=teacher_depth=1",
        "--set=exact_at=6",
    ]
    command = ["train", "distill", "--out", distilled, "--dataset", dataset, *settings, *QUICK]
    (summary,) = othello(*command, "--steps=60000", "--set=dataset_share=0.02", "--json").json_lines
    assert summary["scores"]["random"] > 0.9

    (shard,) = (distilled / "examples").iterdir()
    examples, _ = read_tensors(shard, "othello-examples", 1, "")
    empties = 64 - np.bitwise_count(examples["boards"]).sum(axis=1)
    assert np.array_equal(examples["exact"], empties <= 6)

    continued = ["train", "--init", distilled, "--steps=8192", "--set=learning_rate=0.001", *QUICK]
    assert (
        othello(*continued, "--out", tmp_path / "ppo", "--json").json_lines[0]["scores"]["random"]
        > 0.9
    )
    refused = othello(*continued, "--out", tmp_path / "other", "--network=cnn")
    assert refused.status == 2
    assert "is a mlp of width 32" in refused.err
    assert not (tmp_path / "other").exists()


def test_a_small_board_is_distilled_from_estimates_and_ppo_continues_it(othello, tmp_path):
    from agents.training.distill import dataset_examples
    from solvers import make_dataset

    data, first = tmp_path / "data", tmp_path / "first"
    make_dataset(data, positions=60, empties=(4, 12), size=6, depth=1, exact_at=7, workers=1)
    (examples,) = dataset_examples(CONFIGS["distill"](size=6, datasets=str(data)))
    batch = PositionBatch(examples.boards, size=6)
    assert np.array_equal(examples.exact, batch.empties <= 7)
    assert 0 < examples.exact.mean() < 1
    assert np.array_equal(np.isfinite(examples.move_scores), batch.masks)

    teacher = ["--set=teacher_games=4", "--set=teacher_depth=1", "--set=exact_at=4"]
    command = ["train", "distill", "--dataset", data, "--steps=1", *TINY, *teacher, "--out", first]
    refused = othello(*command)
    assert (refused.status, "6x6, but this run is for 8x8" in refused.err) == (2, True)
    assert "for 6x6" in othello(*command, "--size=6", "--network=cnn").out
    assert 0 < checkpoint(first).headway.history[-1]["policy_loss"] < 3

    command = ["train", "--size=6", "--init", first, "--steps=64", "--set=reward=outcome"]
    continued = othello(*command, *TINY_PPO, "--out", tmp_path / "next", "--json")
    assert "must now learn the outcome" in continued.err
    assert all(stage["exact"] for stage in continued.json_lines[0]["by_stage"].values())
    model = load_model(tmp_path / "next")
    assert (model.architecture.size, model.value_meaning) == (6, "outcome")


def test_augmented_labels_still_fit_their_boards(othello, tmp_path):
    """A target on an illegal square would cost thousands."""
    dataset = ["--dataset", SAMPLES / "dataset-positions", "--set=teacher_games=0"]
    othello("train", "distill", "--out", tmp_path, "--steps=1", "--network=cnn", *dataset, *TINY)
    assert 0 < checkpoint(tmp_path).headway.history[-1]["policy_loss"] < 3


def test_a_graph_network_with_muon_resumes_to_the_same_weights(othello, tmp_path, monkeypatch):
    from agents.training.distill import _POSITIONS_AN_ADVANCE, DistillLearner

    monkeypatch.setitem(_POSITIONS_AN_ADVANCE, "graph", 32)
    dataset = ["--dataset", SAMPLES / "dataset-positions", "--set=teacher_games=0"]
    network = ["--network=graph", "--set=width=16", "--set=depth=1", "--set=bfloat16=true"]
    command = ["train", "distill", "--steps=96", *dataset, *TINY, *network, "--set=muon=true"]
    assert othello(*command, "--out", tmp_path / "whole").status == 0
    advance = DistillLearner.advance

    def interrupted(learner, rate):
        signal.raise_signal(signal.SIGINT)
        return advance(learner, rate)

    with monkeypatch.context() as patch:
        patch.setattr(DistillLearner, "advance", interrupted)
        assert othello(*command, "--out", tmp_path / "cut").status == 130
    assert checkpoint(tmp_path / "cut").tensors["optimiser/stem_weight/momentum_buffer"].any()
    assert "after 32 steps" in othello(*command, "--out", tmp_path / "cut").err
    np.testing.assert_equal(*(load_model(tmp_path / name).tensors for name in ("whole", "cut")))

    continued = ["--init", tmp_path / "whole", "--steps=64", *TINY_PPO, "--set=width=16"]
    assert "graph of width 16" in othello("train", "--out", tmp_path / "ppo", *continued).out


def test_the_teachers_exact_labels_are_minimax():
    from agents.training.teacher import labelled_games
    from othello_env import Position

    examples = labelled_games(4, depth=1, exact_at=5, seed=0)
    solved = examples.rows(examples.exact)
    assert len(solved.boards) > 10
    for board, scores in zip(solved.boards.tolist(), solved.move_scores, strict=True):
        position = Position(*board)
        expected = {
            move: -oracle.minimax(str(position.play(move))) for move in position.legal_moves()
        }
        assert {move: scores[move] for move in np.flatnonzero(~np.isnan(scores))} == expected


def test_the_stored_samples_resume(othello, tmp_path):
    methods = {"training-run": "ppo", "distilling-run": "distill", "distilling-run-v2": "distill"}
    for name, method in methods.items():
        folder = shutil.copytree(SAMPLES / name, tmp_path / name)
        steps = checkpoint(folder).headway.steps
        config = ["--config", folder / "config.json", f"--steps={steps + 1}"]
        assert f"after {steps:,} steps" in othello("train", method, "--out", folder, *config).err
        assert checkpoint(folder).headway.steps > steps


def test_a_damaged_checkpoint_is_left_alone_and_its_remedy_works(othello, tmp_path):
    folder = shutil.copytree(SAMPLES / "training-run", tmp_path / "run")
    file = folder / "checkpoint.safetensors"
    file.write_bytes(damaged := file.read_bytes()[:-1] + b"?")
    command = ["train", "--config", folder / "config.json"]
    result = othello(*command, "--out", folder)
    assert (result.status, file.read_bytes()) == (2, damaged)
    assert f"give {folder} as init to a run in a new folder" in result.err
    assert othello(*command, "--init", folder, "--out", tmp_path / "new").status == 0
    file.unlink()
    assert "cannot be resumed" in othello(*command, "--out", folder).err
    make_agent(f"model:{folder}")


def test_without_the_extra_the_message_says_what_to_install(othello, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    result = othello("train", "--out", tmp_path / "run")
    assert result.status == 2
    assert "pip install" in result.err
    assert '"sb3-contrib>=' in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--opponent=evaluaton1"], "Did you mean 'evaluation1'"),
        (["--opponent=model:absent"], "no such file"),
        (["--set=epoch=2"], "Did you mean 'epochs'"),
        (["--set=epochs"], "NAME=VALUE"),
        (["--set=width=12"], "multiple of 8"),
        (["--network=graph", "--set=features=false"], "choose mlp or cnn"),
        (["--minutes=0"], "minutes must be a number"),
        (["--regret-weight=1"], "without regret_at"),
        (["--device=abacus"], "try cpu"),
        (["--init=absent"], "no such file"),
        (["distill", "--dataset=absent"], "absent"),
        (["distill", f"--config={SAMPLES / 'training-run' / 'config.json'}"], "settings of 'ppo'"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(othello, tmp_path, arguments, message):
    result = othello("train", *arguments, "--out", tmp_path / "run")
    assert (result.status, (tmp_path / "run").exists()) == (2, False)
    assert message in result.err


@given(st.data(), st.sampled_from(list(CONFIGS.values())))
def test_any_setting_is_refused_or_survives_json(data, kind):
    name = data.draw(st.sampled_from([setting.name for setting in dataclasses.fields(kind)]))
    scalar = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
    try:
        config = kind.from_settings({name: data.draw(scalar | st.lists(scalar, max_size=2))})
    except InputError:
        return
    assert kind.from_settings(json.loads(json.dumps(dataclasses.asdict(config)))) == config


@pytest.mark.parametrize(("scores", "panels"), [({}, 2), ({"score/random": 0.5}, 3)])
def test_the_curve_has_no_empty_panel(scores, panels):
    from agents.training.config import PpoConfig
    from agents.training.logs import learning_curve

    history = [{"steps": 0, "discs_lost": 0.0, "endgame/value_error": 9.0, **scores}]
    assert [len(axes.lines) for axes in learning_curve(history, PpoConfig()).axes] == [1] * panels
