"""A disk that fills at each write of a run in turn."""

import pytest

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
