"""A disk that fills at each write of a run in turn."""

import pytest

from solvers import Weights
from solvers.evaluator.fitting.selfplay import Round
from tests.stored import disk_with_room_for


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


def test_patterns_come_out_the_same_after_a_full_disk(othello, tmp_path, monkeypatch):
    monkeypatch.setattr("solvers.evaluator.fitting.run.ROUNDS", [Round(100, 1, 4, 1.0, 1)])
    monkeypatch.setattr("solvers.evaluator.fitting.lessons.calibrated", lambda weights, *_: weights)
    othello("train", "patterns", "--out", tmp_path / "whole")
    rooms = (0, 1, 2, 3, 99)
    assert len(list(run_as_room_grows(othello, tmp_path / "cut", "patterns", rooms=rooms))) == 4
    whole, cut = (Weights.load(tmp_path / n / "weights.safetensors") for n in ("whole", "cut"))
    assert (whole.tables == cut.tables).all()
