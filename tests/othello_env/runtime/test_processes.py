"""Threads that outlive the main one, forks, and errors that cross between processes."""

import os
import pickle
import threading

import pytest

from othello_env._runtime import executors
from othello_env._runtime.threads import new_stop_flag, supervise
from solvers import Solution, SolveInterrupted, Verdict
from solvers.threats.prover import SearchInterrupt
from tests import oracle
from tests.support import run_python

AFTER_THE_MAIN_THREAD = f"""
import sys, threading

def work():
    threading.main_thread().join()
    from agents import Tournament, grade, run_tournament
    from solvers import make_dataset, prove, solve, solve_batch
    position = "{oracle.random_position(0, 8)}"
    print(solve(position, timeout=60).score == solve_batch([position], timeout=60).scores[0])
    print(prove(position, timeout=60).stopped_by, grade("greedy", [position])["positions"])
    print(run_tournament(Tournament(["greedy", "random"], games=2)).matches[0].games)
    print(make_dataset(sys.argv[1], positions=5, empties=(3, 3))["positions"])

threading.Thread(target=work).start()
"""
FORK_DURING_A_LOAD = """
import os, signal, threading, time
from numba.core.compiler_lock import global_compiler_lock
from othello_env import Position

def load():
    with global_compiler_lock:
        loading.set()
        time.sleep(0.5)

loading = threading.Event()
threading.Thread(target=load).start()
loading.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(len(Position.initial().legal_moves()))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


def test_an_ordinary_thread_works_on_once_the_main_one_has_ended(tmp_path):
    run = run_python("-c", AFTER_THE_MAIN_THREAD, tmp_path)
    assert (run.stdout.split(), run.stderr) == (["True", "None", "1", "4", "5"], "")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_a_kernel_loads_can_load_its_own():
    assert run_python("-c", FORK_DURING_A_LOAD).stdout == "4\n"


def test_no_job_begins_until_every_thread_has_started():
    counts = []

    def job():
        counts.append(sum(each.name == "othello-search" for each in threading.enumerate()))

    supervise([job] * 40, new_stop_flag())
    assert counts == [40] * 40


def test_an_interruption_survives_pickling():
    solution, verdict = Solution(None, 3, [3], 9, 0.5, -2, 8, True), Verdict("unknown", 9)
    assert pickle.loads(pickle.dumps(SolveInterrupted(solution))).solution == solution
    assert pickle.loads(pickle.dumps(SearchInterrupt(verdict))).verdict == verdict


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "150000 100000\n"}, 2),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "9900000 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({}, 64),
    ],
)
def test_the_default_workers_keep_to_a_containers_quota(tmp_path, monkeypatch, files, cores):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(executors, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert executors.available_cores() == cores
