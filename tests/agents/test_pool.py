"""All copies of an agent come from one version of its files."""

import pickle
import shutil
import sys

import numpy as np
import pytest

from agents import make_agent, network_agent
from agents.networks.files import SHIPPED
from agents.pool import AgentPool
from agents.registry import as_spec, fingerprint, parse_spec
from othello_env import InputError, Position
from tests import oracle
from tests.agents.helpers import living, mock_spec

START = Position.initial()
BOT = """
import pathlib
from pool_helpers.settings import INDEX

class Bot:
    def __init__(self, checkpoint=None):
        self.index = INDEX + int(pathlib.Path(checkpoint, "weights").read_text())

    def act(self, position):
        self.index += 0 if position.black_to_move else 1
        return position.legal_moves()[self.index]
"""
SPEC = "bot=python:checkpoint=saved:pool_bot.py:Bot"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A player's folder: its file, a module that it imports, and a checkpoint."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = {"pool_bot.py": BOT, "pool_helpers/settings.py": "INDEX = 0", "saved/weights": "0"}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith("pool_")]:
        del sys.modules[name]


def move_of(pool, label, position=START):
    with pool.borrow(label) as agent:
        return agent.act(position)


def test_copies_share_one_checkpoint_until_it_is_reloaded(tmp_path):
    folder = shutil.copytree(SHIPPED / "ppo", tmp_path / "model")
    positions = [oracle.random_position(0, 30)]
    old, new = (make_agent(name).evaluate(positions)[0] for name in ("ppo", "distilled"))
    with AgentPool([parse_spec(f"m=model:{folder}")], size=8) as pool, pool.borrow("m") as first:
        before = pool.fingerprints(8)
        shutil.copytree(SHIPPED / "distilled", folder, dirs_exist_ok=True)
        with pool.borrow("m") as second:
            assert second.network is first.network
            assert np.array_equal(second.evaluate(positions)[0], old)
        assert pool.fingerprints(8) == before
        assert np.array_equal(pool.reload("m").evaluate(positions)[0], new)
        assert np.array_equal(first.evaluate(positions)[0], old)
        assert pool.fingerprints(8) != before


@pytest.mark.parametrize("spec", [SPEC, SPEC.replace(".py", "")])
def test_an_edit_counts_only_after_a_reload(home, spec):
    with AgentPool([parse_spec(spec)]) as pool:
        assert move_of(pool, "bot") == 19
        (home / "pool_helpers/settings.py").write_text("INDEX = 1")
        (home / "saved/weights").write_text("2")
        assert move_of(pool, "bot") == 19
        pool.reload("bot")
        assert move_of(pool, "bot") == 44
        (home / "pool_bot.py").write_text("def broken(")
        with pytest.raises(InputError, match="SyntaxError"):
            pool.reload("bot")
        assert move_of(pool, "bot") == 44


def test_a_restart_makes_a_new_instance_but_never_from_another_checkpoint(home):
    agent = make_agent(SPEC)
    agent.act(START.play("f5"))
    assert agent.act(START) == 26
    agent.restart()
    assert agent.act(START) == 19
    (home / "saved/weights").write_text("3")
    agent.restart()
    assert agent.act(START) == 19


def test_a_new_process_is_refused_once_the_code_has_changed(home):
    with AgentPool([parse_spec(SPEC)], move_limit=600) as pool:
        pool.load("bot")
        (home / "pool_helpers/settings.py").write_text("INDEX = 1")
        with pool.borrow("bot") as running:
            assert running.act(START) == 19
            with pytest.raises(InputError, match=r"module pool_helpers\.settings of bot changed"):
                move_of(pool, "bot")


def test_an_engine_runs_once_for_each_borrower_and_ends_with_the_pool(tmp_path):
    with AgentPool([parse_spec(mock_spec("gtp", tmp_path))], size=8) as pool:
        for _ in range(2):
            with pool.borrow("mock") as first, pool.borrow("mock") as second:
                assert first.act(START) == second.act(START) == 19
        running = living(tmp_path)
        assert len(running) == 2
        assert move_of(pickle.loads(pickle.dumps(pool)), "mock") == 19
        assert living(tmp_path) == running
        with pool.borrow("mock"):
            pool.close()
            assert len(living(tmp_path)) == 1
    assert not living(tmp_path)


def test_labels_must_differ():
    with pytest.raises(InputError, match="two agents are named 'a'"):
        AgentPool(map(parse_spec, ["a=random", "a=greedy"]))


@pytest.mark.parametrize(
    ("edited", "role"),
    [
        ("pool_bot.py", "module pool_bot"),
        ("pool_helpers/settings.py", "module pool_helpers.settings"),
        ("saved/weights", "checkpoint"),
        ("saved/more", "checkpoint"),
        ("saved/train.log", None),
        ("unrelated.py", None),
    ],
)
def test_a_fingerprint_covers_the_modules_and_folders_that_decide_the_moves(home, edited, role):
    spec = parse_spec(SPEC)
    before = fingerprint(spec)
    with (home / edited).open("a") as file:
        file.write("\n")
    after = fingerprint(spec)
    assert [key for key in after if after[key] != before[key]] == ([role] if role else [])


def test_relative_and_late_imports_are_followed_but_not_into_libraries(home):
    (home / "pool_helpers/bot.py").write_text(
        "import numpy, json, agents\ndef f(position):\n    from . import settings"
    )
    roles = list(fingerprint(parse_spec("python:pool_helpers.bot:f")))
    assert roles == ["module pool_helpers.bot", "module pool_helpers.settings"]


def test_an_engines_fingerprint_covers_its_program_and_the_files_of_its_command(home):
    (home / "saved/engine").write_text("#!/bin/sh")
    (home / "saved/engine").chmod(0o755)
    spec = parse_spec("gtp:cwd=saved:./engine --eval=weights -l 3")
    before = fingerprint(spec)
    (home / "saved/engine").write_text("#!/bin/bash")
    after = fingerprint(spec)
    assert list(before) == ["program", "file weights"]
    assert [after[role] == before[role] for role in before] == [False, True]


def test_a_live_networks_fingerprint_follows_its_weights():
    weights = np.zeros(65)
    spec = as_spec(network_agent(lambda observations, masks: masks * weights))
    before = fingerprint(spec)
    assert fingerprint(spec) == before
    weights += np.linspace(0, 1, 65)
    assert fingerprint(spec) != before
