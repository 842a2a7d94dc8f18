"""A child process that is spoken to in lines, under deadlines, and never outlives its parent."""

import contextlib
import os.path
import queue
import re
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any

from othello_env._runtime.threads import raise_if_cancelled
from othello_env.errors import PlayerError, excerpt

MAX_LINE_BYTES = 2**16
_QUEUED_LINES = 1024
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 1.0
# A guardian leads each child's process group, and kills the group when its own input ends. That
# happens however the parent ends, so not even a killed parent leaves an engine behind.
_GUARDIAN_CODE = "import os, sys; sys.stdin.buffer.readline(); os.killpg(os.getpid(), 9)"
_GUARDIAN = [sys.executable, "-I", "-S", "-c", _GUARDIAN_CODE]


class EngineError(PlayerError):
    """A player in another process crashed, hung or broke its protocol."""


class IllegalEngineMoveError(EngineError):
    """It answered in good order, but not with a legal move."""


class EngineTimeoutError(EngineError):
    """It gave no answer before the deadline."""


class Deadline:
    """A time limit that began when it was made. None is no limit."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = seconds
        self._began = time.monotonic()

    def check(self) -> None:
        """Raise if the time is up, or if the pool that runs this thread has closed."""
        raise_if_cancelled()
        if self._seconds is not None and time.monotonic() - self._began > self._seconds:
            raise EngineTimeoutError(f"gave no answer within {self._seconds:g} s")


class LineProcess:
    """Runs `command` without a shell. Raises OSError if it cannot be started.

    The end of the child's error stream is kept for messages, unless it `shares_stderr`.
    """

    def __init__(
        self, command: Sequence[str] | str, folder: str | None = None, shares_stderr: bool = False
    ) -> None:
        pipe = subprocess.PIPE
        guardian = None
        # A group of its own keeps the terminal's Ctrl-C from it, which would pass for a crash.
        group: dict[str, Any]
        if sys.platform == "win32":
            group = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
            group["executable"] = windows_program(command, folder)
        else:
            guardian = subprocess.Popen(_GUARDIAN, stdin=pipe, process_group=0)
            group = {"process_group": guardian.pid}
        try:
            self._child = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=None if shares_stderr else pipe,
                cwd=folder,
                **group,
            )
        except BaseException as error:
            if guardian:
                guardian.communicate()
            if isinstance(error, OSError) and error.filename is None:  # as on Windows
                error.filename = _first_word(command)
            raise
        lines: queue.Queue[str | None] = queue.Queue(_QUEUED_LINES)
        closed = threading.Event()

        def offer(line: str | None) -> None:
            while not closed.is_set():
                with contextlib.suppress(queue.Full):
                    return lines.put(line, timeout=_POLL_SECONDS)
            return None

        self._lines = lines
        self._last_line = ""
        self._error_lines: deque[str | None] = deque(maxlen=4)
        self._readers = [
            _read_in_background(stream, take)
            for stream, take in (
                (self._child.stdout, offer),
                (self._child.stderr, self._error_lines.append),
            )
            if stream is not None
        ]
        self._stop = weakref.finalize(self, _stop, self._child, guardian, closed, self._readers)

    def send(self, *lines: str) -> None:
        """Write lines. If the child has gone, the next `receive` says so."""
        assert self._child.stdin is not None
        with contextlib.suppress(OSError):
            self._child.stdin.write("".join(f"{line}\n" for line in lines).encode())
            self._child.stdin.flush()

    def receive(self, deadline: Deadline) -> str:
        """The next line, stripped."""
        while True:
            deadline.check()
            try:
                line = self._lines.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                # A grandchild can hold the pipe open after the child has died.
                if self._child.poll() is None or not self._lines.empty():
                    continue
                line = None
            if line is None:
                raise EngineError(self._describe_exit())
            self._last_line = line or self._last_line
            return line

    def close(self, last_command: str | None = None) -> None:
        """End the child and its descendants, giving it a moment to obey a `last_command`."""
        if last_command is not None and self._stop.alive:
            self.send(last_command)
            self._wait()
        self._stop()

    def _wait(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._child.wait(_GRACE_SECONDS)
        return None

    def _describe_exit(self) -> str:
        status = self._wait()
        self._stop()
        fate = "closed its output"
        if status is not None and status < 0:
            fate = f"was killed by signal {-status}"
        elif status is not None:
            fate = f"exited with status {status}"
        words = next(filter(None, reversed(self._error_lines.copy())), self._last_line)
        return f"{fate}, after saying {excerpt(words, 200)}" if words else fate


def windows_program(command: Sequence[str] | str, folder: str | None) -> str | None:
    """The command's program if it lies in `folder`, where Windows, unlike POSIX, does not look."""
    if folder is not None:
        program = os.path.abspath(Path(folder, _first_word(command)))  # noqa: PTH100
        return next(filter(os.path.isfile, (program, f"{program}.exe")), None)
    return None


def _first_word(command: Sequence[str] | str) -> str:
    """The program of a list of words, or of a Windows command line."""
    words = re.findall(r'"[^"]*"|\S+', command) if isinstance(command, str) else command
    return words[0].strip('"') if words else ""


def _read_in_background(stream: IO[bytes], take: Callable[[str | None], None]) -> threading.Thread:
    def read() -> None:
        with stream:
            while line := stream.readline(MAX_LINE_BYTES):
                take(line.decode(errors="replace").strip())
        take(None)

    thread = threading.Thread(target=read, daemon=True)
    thread.start()
    return thread


def _stop(
    child: subprocess.Popen[bytes],
    guardian: subprocess.Popen[bytes] | None,
    closed: threading.Event,
    readers: list[threading.Thread],
) -> None:
    closed.set()
    if guardian:
        # A newline, since a forked copy of this process may hold the pipe open.
        guardian.communicate(b"\n")
    elif child.poll() is None:
        whole_tree = ["taskkill", "/F", "/T", "/PID", str(child.pid)]
        with contextlib.suppress(OSError):
            subprocess.run(whole_tree, capture_output=True, check=False)
    child.kill()
    child.wait()
    with contextlib.suppress(OSError):
        assert child.stdin is not None
        child.stdin.close()
    for reader in readers:
        if reader is not threading.current_thread():
            reader.join(_GRACE_SECONDS)
