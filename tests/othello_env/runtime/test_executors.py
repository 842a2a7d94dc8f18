import itertools
import threading
import time

import numba
import pytest

from othello_env import InputError
from othello_env._runtime.executors import open_pool
from othello_env._runtime.threads import cancellation


def test_results_keep_their_order_when_later_tasks_finish_first():
    def square(number):
        time.sleep(0.02 if number % 3 == 0 else 0)
        return number * number

    with open_pool(workers=3) as pool:
        assert list(pool.map(square, range(12))) == [number * number for number in range(12)]


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = itertools.count()
    with open_pool(workers=2) as pool:
        assert list(itertools.islice(pool.map(abs, numbers, ahead=3), 5)) == [0, 1, 2, 3, 4]
    assert next(numbers) <= 5 + 2 * 3


def test_a_failure_reaches_the_caller_and_stops_the_running_tasks():
    started, stopped = threading.Event(), []

    def task(number):
        if number == 0:
            started.wait(60)
            raise InputError("bad")
        started.set()
        stopped.append(cancellation().wait(60))

    with pytest.raises(InputError, match="bad"), open_pool(workers=2) as pool:
        list(pool.map(task, range(2)))
    assert stopped == [True]


def test_ctrl_c_stops_a_thread_that_compiles():
    started, tasks, function = threading.Event(), [], numba.njit(lambda: 7)

    def compile_late():
        started.set()
        cancellation().wait(60)
        return function()

    def interrupted():
        with open_pool(workers=1) as pool:
            tasks.append(pool.executor.submit(compile_late))
            started.wait(60)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert isinstance(tasks[0].exception(), KeyboardInterrupt)
    assert function() == 7


def test_workers_and_a_cluster_exclude_each_other():
    with pytest.raises(InputError, match="not both"), open_pool(2, "tcp://127.0.0.1:1"):
        pass
