"""Ways to reach the command and the outside data from a test."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "othello_cli"]


def environment(**extra):
    """The environment in which a child process imports this checkout."""
    return {**os.environ, "PYTHONPATH": str(ROOT), **extra}


def run_python(*arguments, cwd=None, stdin=None, **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment(**variables),
        timeout=600,
    )


def outside_data(name):
    """A real outside file, which is no part of the project; the test skips without it."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"the outside file {name} is not in ../shared/data")
    return path
