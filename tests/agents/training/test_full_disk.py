"""A disk that fills at each write of a run in turn."""

import errno
import threading

import pytest

from agents import make_agent
from solvers import Weights
from solvers.evaluator.fitting.selfplay import Round
from tests.stored import disk_with_room_for

TINY = "--device=cpu --set=reports=1 --set=ladder=random --set=width=8 --set=games=2"
TINY += " --set=batch_size=32 --steps=64"
POLICIES = {
    "ppo": "--set=envs=8 --set=rollout=4",
    "distill": "--set=teacher_games=2 --set=teacher_depth=1 --set=exact_at=4",
}


def run_as_room_grows(othello, folder, *arguments, rooms):
    """Repeat the command on one folder until it ends. Yields after each failure."""
    for room in rooms:
        with disk_with_room_for(room):
            outcome = othello("train", *arguments, "--out", folder)
        if outcome.status == 0:
            return
        assert (outcome.status, outcome.out) == (1, "")
        assert f"error: cannot write to {folder}: No space left on device. " in outcome.err
        assert not list(folder.rglob("*.partial"))
        yield
    pytest.fail("the run never ended")


@pytest.mark.parametrize("method", POLICIES)
def test_a_policys_checkpoint_outlives_a_full_disk(othello, tmp_path, monkeypatch, method):
    pytest.importorskip("sb3_contrib")
    from agents.training.checkpoints import load_checkpoint

    monkeypatch.setattr("agents.training.monitor._PROBE_GAMES", 8)
    monkeypatch.setattr("agents.training.logs.learning_curve", lambda *_: Picture())
    arguments = [method, *TINY.split(), *POLICIES[method].split()]
    saved = []
    for _ in run_as_room_grows(othello, tmp_path, *arguments, rooms=range(30)):
        checkpoint = load_checkpoint(tmp_path)
        saved.append(checkpoint.headway.steps if checkpoint else -1)
    assert saved == sorted(saved)
    assert (saved[0], 0 in saved, saved[-1] >= 64) == (-1, True, True)
    assert make_agent(f"model:{tmp_path}").act("-O" + "X" * 62 + " X") == 0


class Picture:
    """Drawing the curve would cost most of each run."""

    def savefig(self, path, **_):
        path.touch()


def test_tensorboards_thread_adds_no_traceback(othello, tmp_path, monkeypatch):
    """pytest fails a test in which a thread's exception reaches the usual hook."""
    pytest.importorskip("sb3_contrib")
    writers = []

    def write(*_):
        writers.append(threading.current_thread())
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("tensorboard.summary.writer.record_writer.RecordWriter.write", write)
    outcome = othello("train", "--out", tmp_path, *TINY.split(), *POLICIES["ppo"].split())
    writers[0].join()
    assert outcome.status == 1
    assert "the same command resumes" in outcome.err


def test_patterns_come_out_the_same_after_a_full_disk(othello, tmp_path, monkeypatch):
    monkeypatch.setattr("solvers.evaluator.fitting.run.ROUNDS", [Round(100, 1, 4, 1.0, 1)])
    monkeypatch.setattr("solvers.evaluator.fitting.lessons.calibrated", lambda weights, *_: weights)
    othello("train", "patterns", "--out", tmp_path / "whole")
    rooms = (0, 1, 2, 3, 99)
    assert len(list(run_as_room_grows(othello, tmp_path / "cut", "patterns", rooms=rooms))) == 4
    whole, cut = (Weights.load(tmp_path / n / "weights.safetensors") for n in ("whole", "cut"))
    assert (whole.tables == cut.tables).all()
