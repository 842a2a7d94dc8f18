"""A real scheduler and real worker processes, all on loopback."""

import json
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from othello_env import InputError
from othello_env._runtime import cluster
from othello_env.errors import RunError
from solvers import make_dataset
from solvers.datasets.store import Store
from tests.stored import shards_in, wait_until
from tests.support import environment

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
PLAN = {"positions": 800, "empties": (4, 6), "shard_size": 20}


@pytest.fixture
def start(tmp_path):
    """Start a Dask program in a folder of its own, so that no two share a file."""
    with ExitStack() as running:

        def start_program(program, name, *arguments):
            home = tmp_path / name
            home.mkdir()
            process = subprocess.Popen(
                [sys.executable, "-m", f"distributed.cli.dask_{program}", *LOOPBACK, *arguments],
                cwd=home,
                env=environment(DASK_TEMPORARY_DIRECTORY=str(home)),
            )
            running.enter_context(process)
            running.callback(process.kill)
            return process

        yield start_program


def test_a_cluster_gives_the_local_rows_whatever_befalls_it(tmp_path, start, monkeypatch):
    make_dataset(tmp_path / "local", **PLAN)
    listing = tmp_path / "scheduler.json"
    scheduler = start("scheduler", "scheduler", "--port", "0", "--scheduler-file", listing)
    wait_until(lambda: listing.exists() and listing.read_text().rstrip().endswith("}"))
    address = json.loads(listing.read_text())["address"]
    workers = [start("worker", name, address, "--no-nanny", "--nthreads", "1") for name in "ab"]
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=300)

    monkeypatch.chdir(tmp_path)
    for home, corner in ((".", 9), ("a", 1), ("b", 1)):
        (tmp_path / home / "table.txt").write_text(f"{corner} 1 1 1 1 1 1 {corner}\n" * 8)
    with pytest.raises(RunError, match=r"differs from this machine in .* weights:table\.txt"):
        make_dataset("other", games=5, agent="weights:table.txt", cluster=address)
    assert not list((tmp_path / "other").rglob("*.parquet"))

    def killing(victim, after):
        def progress(done, _):
            if done >= after:
                victim.kill()

        return progress

    make_dataset(tmp_path / "remote", **PLAN, cluster=address, progress=killing(workers[0], 40))
    assert workers[0].poll() is not None
    assert Store.open(tmp_path / "remote").shards == Store.open(tmp_path / "local").shards
    assert not list((tmp_path / "b").rglob("*.parquet"))

    with pytest.raises(InputError, match="unknown agent"):
        make_dataset(tmp_path / "typo", positions=5, agent="gredy", cluster=address)

    with pytest.raises(RunError, match="was lost"):
        make_dataset(tmp_path / "cut", **PLAN, cluster=address, progress=killing(scheduler, 40))
    assert 0 < shards_in(tmp_path / "cut") < 40
    make_dataset(tmp_path / "cut", **PLAN)
    assert Store.open(tmp_path / "cut").shards == Store.open(tmp_path / "local").shards


def test_an_address_without_a_scheduler_is_named(tmp_path, othello, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        outcome = othello("dataset", tmp_path / "out", "--positions", 5, "--cluster", address)
    assert (outcome.status, outcome.err) == (1, f"error: no Dask scheduler answered at {address}\n")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("address", ["", "tcp://127.0.0.1:port", "carrier://127.0.0.1:1"])
def test_a_malformed_address_is_bad_input(tmp_path, othello, address):
    outcome = othello("dataset", tmp_path, "--positions", 5, "--cluster", address)
    assert outcome.status == 2
    assert "not a scheduler's address" in outcome.err
