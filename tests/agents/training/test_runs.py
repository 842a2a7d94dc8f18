"""What the methods share: folders, resuming, time, seeds and logs."""

import errno
import shutil
import threading
import types
from pathlib import Path

import numpy as np
import pytest

from agents import make_agent, train
from agents.networks.files import load_model, model_path
from agents.training.settings import PpoSettings, Purpose
from othello_env import Position, RunError
from tests.agents.training.tiny import (
    SAMPLES,
    TINY,
    assignments,
    checkpoint,
    config,
    ctrl_c,
    history,
)
from tests.stored import disk_with_room_for

PPO = TINY["ppo"]


def test_ctrl_c_saves_and_the_same_command_resumes(othello, tmp_path):
    notes = []
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train("ppo", tmp_path, steps=320, progress=ctrl_c, note=notes.append, **PPO)
    assert "Ctrl-C again" in notes[0]
    assert "Saved after 128 steps" in notes[-1]
    command = ["train", "ppo", "--out", tmp_path, "--steps=320", *assignments(PPO)]
    resumed = othello(*command, "--json")
    assert "after 128 steps" in resumed.err
    assert resumed.json_lines[0]["steps"] == 320
    stored = checkpoint(tmp_path)
    assert "memory/pool/4/stem_weight" in stored  # the pool came back
    assert stored["optimiser/stem_weight/step"] == 10  # and so did Adam

    assert "has finished" in othello(*command).err
    np.testing.assert_equal(checkpoint(tmp_path), stored)


def test_a_finished_runs_summary_is_of_the_games_that_it_names(tmp_path):
    train("ppo", tmp_path, steps=1, **PPO)
    summary = train("ppo", tmp_path, steps=1, **PPO | {"ladder": "greedy", "games": 7})
    assert (summary["games"], next(iter(summary["scores"]))) == (6, "greedy")


def test_a_run_that_dies_resumes_from_its_last_checkpoint(tmp_path):
    def die(share, _):
        if share > 0.6:
            raise MemoryError

    notes, settings = [], {**PPO, "reports": 2, "steps": 256}
    with pytest.raises(MemoryError):
        train("ppo", tmp_path, progress=die, **settings)
    train("ppo", tmp_path, note=notes.append, **settings)
    assert notes == [f"Resuming {tmp_path} after 128 steps."]
    assert [row["steps"] for row in history(tmp_path)] == [0, 128, 256]


def test_minutes_count_all_the_learning_and_no_compiling(tmp_path, monkeypatch):
    from numba.core import event
    from sb3_contrib import MaskablePPO

    now, learn = [0.0], MaskablePPO.learn

    def slow_learn(*arguments, **options):
        now[0] += 20
        with event.trigger_event("numba:compiler_lock"):
            now[0] += 1000
        learn(*arguments, **options)

    clock = types.SimpleNamespace(perf_counter=lambda: now[0], monotonic=lambda: now[0])
    monkeypatch.setattr("agents.training.run.time", clock)
    monkeypatch.setattr(event, "timer", clock.perf_counter)
    monkeypatch.setattr(MaskablePPO, "learn", slow_learn)
    summaries = [train("ppo", tmp_path, minutes=minutes, **PPO) for minutes in (1, 1, 2)]
    assert [each["learn_seconds"] for each in summaries] == [60, 60, 120]
    assert [each["steps"] for each in summaries] == [192, 192, 384]


def test_a_seed_fixes_a_run_and_near_seeds_share_no_games(tmp_path):
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        train("ppo", tmp_path / name, steps=128, seed=seed, **PPO)
    a, b, c = (checkpoint(tmp_path / name)["network/stem_weight"] for name in "abc")
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)
    seeds = sorted(PpoSettings(seed=seed).seed_for(Purpose.ENVS, 0) for seed in range(3))
    assert np.diff(seeds).min() > 2**17


def test_a_run_on_the_processor_leaves_gpus_and_generators_alone(tmp_path, monkeypatch):
    import torch

    touched = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    for name in ("get_rng_state", "set_rng_state", "manual_seed_all"):
        monkeypatch.setattr(torch.cuda, name, lambda *_, name=name: touched.append(name))
    before = torch.get_rng_state().numpy(), np.random.get_state()
    train("ppo", tmp_path, steps=1, **PPO)
    assert not touched
    np.testing.assert_equal((torch.get_rng_state().numpy(), np.random.get_state()), before)


def test_a_folder_named_like_a_shipped_policy_is_not_taken_for_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES / "alphazero-run", "ppo")
    notes = []
    train("ppo", "next", init="ppo", steps=1, note=notes.append, **PPO)
    assert load_model(Path("next")).architecture == load_model(Path("ppo")).architecture
    assert [load_model(Path(each)).prior_temperature for each in ("next", model_path("ppo"))] == [
        5,
        2,
    ]
    assert notes == ["ppo's value is the outcome, and must now learn the margin."]


@pytest.mark.parametrize(
    "name",
    ["training-run", "distilling-run", "distilling-run-v2", "alphazero-run", "alphazero-run-v3"],
)
def test_a_stored_sample_plays_and_resumes(othello, tmp_path, name):
    folder = shutil.copytree(SAMPLES / name, tmp_path / name)
    stored, steps = config(folder), load_model(folder).training["steps"]
    start = Position.initial(stored["settings"].get("size", 8))
    assert make_agent(f"model:simulations=4:{folder}").act(start) in start.legal_moves()
    again = ["--config", folder / "config.json", f"--steps={steps + 1}", "--out", folder]
    assert f"after {steps:,} steps" in othello("train", stored["method"], *again).err
    assert load_model(folder).training["steps"] > steps
    assert load_model(folder).prior_temperature == 2
    assert config(folder)["version"] == 3
    assert config(folder)["settings"].items() >= (stored["settings"] | {"steps": steps + 1}).items()


def test_a_damaged_checkpoint_is_left_alone_and_its_remedy_works(othello, tmp_path):
    folder = shutil.copytree(SAMPLES / "alphazero-run", tmp_path / "run")
    file = folder / "checkpoint.safetensors"
    file.write_bytes(damaged := file.read_bytes()[:-1] + b"?")
    command = ["train", "alphazero", "--config", folder / "config.json"]
    result = othello(*command, "--out", folder)
    assert (result.status, file.read_bytes()) == (2, damaged)
    assert f"give {folder} as init to a run in a new folder" in result.err
    assert othello(*command, "--init", folder, "--out", tmp_path / "new").status == 0
    file.unlink()
    assert "cannot be resumed" in othello(*command, "--out", folder).err
    make_agent(f"model:{folder}")


def test_a_checkpoint_outlives_a_disk_that_fills_at_each_write_in_turn(tmp_path):
    """Distillation writes every kind of file that the other methods do, and its shards too."""
    from agents.training.checkpoints import load_checkpoint

    failures, saved = [], []
    for room in range(30):
        try:
            with disk_with_room_for(room):
                train("distill", tmp_path, steps=1, **TINY["distill"])
            break
        except RunError as error:
            failures.append(str(error))
        assert not list(tmp_path.rglob("*.partial"))
        stored = load_checkpoint(tmp_path, size=4)
        saved.append(stored.state.steps if stored else -1)
    assert all(f"cannot write to {tmp_path}: No space left" in each for each in failures)
    assert saved == sorted(saved)
    assert (saved[0], 0 in saved, saved[-1], room < 29) == (-1, True, 2048, True)
    assert history(tmp_path)[-1]["steps"] == 2048


def test_tensorboards_thread_adds_no_traceback(othello, tmp_path, monkeypatch):
    """pytest fails a test in which a thread's exception reaches the usual hook."""
    writers = []

    def write(*_):
        writers.append(threading.current_thread())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tensorboard.summary.writer.record_writer.RecordWriter.write", write)
    outcome = othello("train", "--out", tmp_path, "--steps=1", *assignments(PPO))
    writers[0].join()
    assert (outcome.status, outcome.out) == (1, "")
    assert "the same command resumes" in outcome.err


@pytest.mark.parametrize(("scores", "panels"), [({}, 2), ({"score/random": 0.5}, 3)])
def test_the_curve_in_full_has_no_empty_panel(scores, panels):
    from agents.training.logs import learning_curve

    rows = [{"steps": 0, "discs_lost": 0.0, "endgame/value_error": 9.0, **scores}]
    assert [len(axes.lines) for axes in learning_curve(rows, PpoSettings()).axes] == [1] * panels
