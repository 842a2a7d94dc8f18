import subprocess
import sys

import pytest

from tests.support import environment, run_python

CALLER = """
from constants import STEP
from othello_env._compile.jit import kernel

@kernel("int64(int64)")
def total(count):
    return STEP + total(count - 1) if count else 0
"""
SCRIPT = "from caller import total; print(total(3), len(total.stats.cache_hits))"


@pytest.fixture
def project(tmp_path):
    (tmp_path / "constants.py").write_text("STEP = 1\n")
    (tmp_path / "caller.py").write_text(CALLER)
    return tmp_path


def value_and_hits(project, **variables):
    variables = {"NUMBA_CACHE_DIR": "", **variables}
    run = run_python("-B", "-c", SCRIPT, cwd=project, **variables)
    assert run.returncode == 0, run.stderr
    return run.stdout.split()


def test_the_cache_serves_a_second_run_and_follows_edits_elsewhere(project):
    first, second = (run_python("-c", SCRIPT, cwd=project, NUMBA_CACHE_DIR="") for _ in range(2))
    assert (first.stdout, first.stderr.count("Compiling")) == ("3 0\n", 1)
    assert (second.stdout, second.stderr) == ("3 1\n", "")
    (project / "constants.py").write_text("STEP = 50\n")
    assert value_and_hits(project) == ["150", "0"]


def test_threads_may_look_for_their_caches_together(project):
    # Python 3.11's own parser fails now and then in two threads, so the cache must not use it.
    script = (
        "import ast; from concurrent.futures import ThreadPoolExecutor as Pool;"
        "from pathlib import Path; from othello_env._compile import cache; ast.parse = None;"
        "source = Path('caller.py').resolve();"
        "folders = Pool(4).map(cache._folder_for, ['caller'] * 8, [source] * 8);"
        "print(len({folder.name for folder in folders}))"
    )
    assert run_python("-c", script, cwd=project, NUMBA_CACHE_DIR="").stdout == "1\n"


def test_a_warm_start_does_not_load_the_compiler(project):
    value_and_hits(project)
    script = f"{SCRIPT}; import sys; print('numba.np.arraymath' in sys.modules)"
    assert run_python("-c", script, cwd=project, NUMBA_CACHE_DIR="").stdout.split() == [
        "3",
        "1",
        "False",
    ]


def test_racing_compilers_and_damaged_entries_do_no_harm(project):
    variables = environment(NUMBA_CACHE_DIR="")
    racers = [
        subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=project, env=variables)
        for _ in range(2)
    ]
    assert [racer.wait() for racer in racers] == [0, 0]
    assert value_and_hits(project) == ["3", "1"]
    for entry in project.rglob("*.kernel"):
        entry.write_bytes(entry.read_bytes()[:40])
    assert value_and_hits(project) == ["3", "0"]
    assert value_and_hits(project) == ["3", "1"]


@pytest.mark.parametrize("place", [0.0, 0.3, 0.9])
def test_an_entry_with_one_flipped_bit_is_never_run(project, place):
    value_and_hits(project)
    (entry,) = project.rglob("*.kernel")
    content = bytearray(entry.read_bytes())
    content[int(place * len(content))] ^= 4
    entry.write_bytes(content)
    assert value_and_hits(project) == ["3", "0"]


def test_a_setting_that_changes_the_code_has_its_own_entry(project):
    assert value_and_hits(project, NUMBA_OPT="0") == ["3", "0"]
    assert value_and_hits(project) == ["3", "0"]
    assert value_and_hits(project, NUMBA_NUM_THREADS="1") == ["3", "1"]


def test_running_without_the_compiler_is_refused_in_a_line():
    run = run_python("-m", "othello_cli", "evaluate", NUMBA_DISABLE_JIT="1")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1)
    assert "unset NUMBA_DISABLE_JIT" in run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="moves the user's cache with XDG_CACHE_HOME")
def test_a_read_only_install_uses_the_users_cache_or_none(project):
    # A file in the folder's place blocks even root.
    blocked = project / "__pycache__"
    blocked.touch()
    assert value_and_hits(project, XDG_CACHE_HOME=str(blocked)) == ["3", "0"]
    assert value_and_hits(project, XDG_CACHE_HOME=str(project / "home")) == ["3", "0"]
    assert value_and_hits(project, XDG_CACHE_HOME=str(project / "home")) == ["3", "1"]
