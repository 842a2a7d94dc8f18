import itertools
import json
import signal
import threading

import filelock
import pytest

from othello_env.errors import RunError
from solvers import make_dataset
from solvers.endgame import batch
from tests.stored import disk_with_room_for, games_file, random_game, rows_in, shards_in
from tests.support import run_python


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder): path.read_bytes() for path in files}


KILLED_WHILE_WRITING = """
import itertools, os, sys
from solvers import make_dataset

writes = itertools.count()
os.fsync = lambda _: next(writes) < 15 or os._exit(9)
make_dataset(sys.argv[1], positions=300, empties=(3, 5), shard_size=40)
"""


def test_a_killed_run_resumes_to_the_same_files(tmp_path, othello):
    options = ["--positions", 300, "--empties", "3-5", "--shard-size", 40]
    assert othello("dataset", tmp_path / "whole", *options).status == 0
    folder = tmp_path / "killed"
    assert run_python("-c", KILLED_WHILE_WRITING, folder).returncode == 9
    assert list(folder.rglob("*.partial"))
    outcome = othello("dataset", folder, *options, "--workers", 3, "--json")
    assert outcome.json_lines[0]["resumed"] == 120
    assert contents(folder) == contents(tmp_path / "whole")


def test_ctrl_c_stops_a_long_solve(tmp_path, othello, monkeypatch):
    solve_batch, stopped = batch.solve_batch, threading.Event()

    def interrupted(*arguments, **options):
        signal.raise_signal(signal.SIGINT)
        try:
            return solve_batch(*arguments, **options)
        finally:
            stopped.set()

    monkeypatch.setattr(batch, "solve_batch", interrupted)
    outcome = othello("dataset", tmp_path, "--positions", 1, "--empties", 34)
    assert (outcome.status, shards_in(tmp_path)) == (130, 0)
    assert stopped.wait(300)


@pytest.mark.parametrize("source", ["built-in", "agent", "file", "games"])
def test_a_disk_that_fills_at_any_write_loses_nothing(tmp_path, source):
    file = games_file(tmp_path / "games.txt", [random_game(seed % 15) for seed in range(20)])
    plan = {
        "built-in": {"positions": 50, "empties": (2, 4), "shard_size": 20},
        "agent": {"positions": 50, "empties": (2, 4), "shard_size": 20, "agent": "greedy"},
        "file": {"positions": "all", "empties": (2, 4), "shard_size": 20, "files": (file,)},
        "games": {"games": 50, "solve_at": 3, "shard_size": 20},
    }[source]
    make_dataset(tmp_path / "whole", **plan)
    for room in itertools.count(step=1 if source == "built-in" else 5):
        folder = tmp_path / f"room-{room}"
        with disk_with_room_for(room):
            try:
                make_dataset(folder, **plan)
                break
            except RunError as error:
                message = str(error)
        assert "No space left on device" in message
        make_dataset(folder, **plan)
        assert contents(folder) == contents(tmp_path / "whole")
    assert room > 8


def test_a_long_manifest_is_written_less_often_and_always_at_a_stop(tmp_path, monkeypatch):
    monkeypatch.setattr("solvers.datasets.store._SHARDS_LISTED_AT_ONCE", 2)
    monkeypatch.setattr("solvers.datasets.store._SAVE_RATIO", 1e12)
    plan, listed = {"positions": 80, "empties": (3, 3), "shard_size": 10}, []

    def stop_after_five(done, _):
        listed.append(shards_in(tmp_path / "cut"))
        if done == 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        make_dataset(tmp_path / "cut", **plan, progress=stop_after_five)
    assert (max(listed), shards_in(tmp_path / "cut")) == (2, 5)
    for name in ("cut", "whole"):
        make_dataset(tmp_path / name, **plan)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


def test_a_write_that_the_system_cuts_short_leaves_no_half_file(tmp_path, othello):
    resource = pytest.importorskip("resource")
    options = ["--positions", "3000", "--empties", "3", "--shard-size", "1000"]
    othello("dataset", tmp_path / "whole", *options)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, limits[1]))
    try:
        outcome = othello("dataset", tmp_path / "cut", *options)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (outcome.status, "the same command resumes" in outcome.err) == (1, True)
    assert not contents(tmp_path / "cut")
    othello("dataset", tmp_path / "cut", *options)
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")


def test_the_same_command_mends_a_damaged_shard_and_otherwise_writes_nothing(tmp_path, othello):
    command = ["dataset", tmp_path, "--positions", 200, "--empties", 3]
    othello(*command)
    before = contents(tmp_path)
    first = tmp_path / "train" / "part-00000.parquet"
    written = first.stat().st_mtime_ns
    assert "all there already" in othello(*command).out
    (tmp_path / "train" / "part-00001.parquet").write_bytes(b"")
    assert "part-00001.parquet is damaged" in othello(*command).err
    assert (contents(tmp_path), first.stat().st_mtime_ns) == (before, written)


def test_other_parameters_files_or_writers_are_refused(tmp_path, othello):
    file = games_file(tmp_path / "games.txt", [random_game(0)])
    out = tmp_path / "out"
    command = ["dataset", out, "--positions", 2, "--empties", "3-6", "--source", file]
    assert othello(*command).status == 0
    before, rows = contents(out), rows_in(out)
    assert json.loads((out / "manifest.json").read_text())["source_names"] == ["games.txt"]

    def refusal(*arguments):
        outcome = othello(*arguments)
        assert outcome.status == 2
        return outcome.err

    assert "seed was 0 and is now 1" in refusal(*command, "--seed", 1)
    with filelock.FileLock(out / ".lock"):
        assert "another process" in refusal(*command)
    games_file(file, [random_game(1)])
    assert "source_sha256" in refusal(*command)
    assert "holds other files" in refusal("dataset", tmp_path, "--positions", 2)
    assert (contents(out), len(rows)) == (before, 2)


def test_an_agent_whose_file_has_changed_adds_no_rows(tmp_path, othello):
    table = tmp_path / "table.txt"
    source = f"weights:epsilon=0.1:{table}"
    command = ["dataset", tmp_path / "out", "--positions", 2, "--empties", 3, "--source", source]
    table.write_text("1 1 1 1 1 1 1 1\n" * 8)
    assert othello(*command).status == 0
    table.write_text("9 1 1 1 1 1 1 9\n" * 8)
    finished = othello(*command)
    assert (finished.status, "table.txt changed after" in finished.err) == (0, True)
    manifest = tmp_path / "out" / "manifest.json"
    manifest.write_text(manifest.read_text().replace('"complete": true', '"complete": false'))
    unfinished = othello(*command)
    assert (unfinished.status, "table.txt changed after" in unfinished.err) == (2, True)
