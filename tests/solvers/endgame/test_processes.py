"""The compiled solver in other processes: from the cache, and on a processor without AVX2."""

import json

from solvers import solve
from tests import oracle
from tests.support import run_python

POSITIONS = [oracle.random_position(seed, 9 + seed) for seed in range(10)]


def solved_elsewhere(**variables):
    suite = "".join(f"{position}\n" for position in POSITIONS)
    run = run_python("-m", "othello_cli", "solve", "-", "--json", stdin=suite, **variables)
    assert run.returncode == 0, run.stderr
    lines = map(json.loads, run.stdout.splitlines())
    return [(line["score"], line["nodes"]) for line in lines], run.stderr


def solved_here():
    return [(solution.score, solution.nodes) for solution in map(solve, POSITIONS)]


def test_a_second_process_loads_the_same_search_from_the_cache():
    expected = solved_here()
    solved_elsewhere()
    assert solved_elsewhere() == (expected, "")


def test_a_generic_processor_searches_the_same_tree(tmp_path):
    results, notes = solved_elsewhere(NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    assert results == solved_here()
    assert "Compiling" in notes
