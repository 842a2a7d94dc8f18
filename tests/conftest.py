import io
import json
import logging
import os
import signal
import sys
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from othello_cli.main import main

# Tests run side by side, and OpenMP threads that spin for each other then slow torch to a crawl.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# To colour its messages, a thread that compiles would swap sys.stderr under a test's capture.
os.environ["NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING"] = "1"
# A shell's background job ignores Ctrl-C, and would hand that on to the commands tested.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Whether a test compiles depends on those before it.
logging.getLogger("othello.compile").disabled = True

# The first example of a test may compile a kernel, so no example is timed.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json_lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def othello(capsys, monkeypatch):
    """Run the command in this process: `othello("solve", path).status`."""

    def run(*arguments, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


def pytest_make_parametrize_id(val, argname):
    """Keep file contents out of test ids: gzip stamps the time, and workers must agree on ids."""
    return argname if isinstance(val, bytes) else None
