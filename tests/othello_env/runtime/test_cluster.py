"""A real scheduler and real workers, on loopback."""

import functools
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from othello_env._runtime import cluster
from othello_env._runtime.executors import open_pool
from othello_env.errors import RunError
from tests.support import ROOT, environment

distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def scheduler():
    with distributed.LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOOPBACK) as made:
        yield made


@contextmanager
def worker_in(home, scheduler, **variables):
    """A worker process that runs in `home`."""
    command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
    flags = "--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard --no-nanny"
    variables = environment(DASK_TEMPORARY_DIRECTORY=str(home), **variables)
    with subprocess.Popen([*command, *flags.split()], cwd=home, env=variables) as process:
        try:
            yield
        finally:
            process.kill()


def test_a_worker_with_another_file_refuses_and_nothing_is_saved(
    othello, scheduler, tmp_path, monkeypatch
):
    for name, weight in (("here", 1), ("there", 2)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "t.csv").write_text(f"{weight},1,1,1\n" * 4)
    monkeypatch.chdir(tmp_path / "here")
    command = ["evaluate", "t=weights:t.csv", "random", "--size", 4, "--games", 3, "--json"]
    on_cluster = functools.partial(
        othello, *command, "--out", "out", "--cluster", scheduler.scheduler_address
    )
    with worker_in(tmp_path / "there", scheduler):
        refused = on_cluster()
        assert refused.status == 1
        assert "differs from this machine in the file of t," in refused.err
        assert not (tmp_path / "here" / "out" / "games.jsonl").read_text()
        (tmp_path / "there" / "t.csv").unlink()
        assert on_cluster().status == 1
        shutil.copy("t.csv", tmp_path / "there")
        assert on_cluster().json_lines[0]["pairings"] == othello(*command).json_lines[0]["pairings"]


def test_a_worker_with_other_code_and_other_weights_refuses(scheduler, tmp_path):
    sources = shutil.ignore_patterns("__pycache__", "*.safetensors")
    for package in ("othello_env", "solvers", "agents"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=sources)
    (tmp_path / "solvers" / "limits.py").write_text("# another version\n")
    (tmp_path / "weights").write_text("others")
    with (
        worker_in(tmp_path, scheduler, PYTHONPATH=str(tmp_path), OTHELLO_WEIGHTS="weights"),
        pytest.raises(RunError, match="in the code of othello-env and the OTHELLO_WEIGHTS of"),
        open_pool(cluster=scheduler.scheduler_address) as pool,
    ):
        list(pool.map(abs, [1]))


def test_a_job_whose_workers_all_die_says_so_and_gives_up(scheduler, monkeypatch, caplog):
    def items():
        yield -1
        scheduler.scale(0)
        scheduler.sync(scheduler._correct_state)
        monkeypatch.setattr(cluster, "WORKER_WAIT_SECONDS", 0)
        caplog.clear()
        yield -2

    scheduler.scale(1)
    with (
        pytest.raises(RunError, match="has no worker: no worker joined in 0 s"),
        open_pool(cluster=scheduler.scheduler_address) as pool,
    ):
        list(pool.map(abs, items()))
    assert caplog.text.count("has no worker; waiting") == 1
