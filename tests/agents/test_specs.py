import copy
import ntpath
import os
import posixpath
import sys

import pytest

from agents import make_agent
from agents.registry import KINDS, parse_spec
from othello_env import PASS, Game, InputError, Position, PositionBatch
from solvers import solve
from tests import oracle
from tests.agents.helpers import choices

START = Position.initial()


@pytest.mark.parametrize(
    ("text", "label", "name", "options", "argument"),
    [
        ("random", "random", "random", {}, ""),
        ("A b=mcts:playouts=5, epsilon=.5", "A b", "mcts", {"playouts": 5, "epsilon": 0.5}, ""),
        ("=1+1=greedy", "=1+1", "greedy", {}, ""),
        ("w=weights:C:\\t.csv", "w", "weights", {}, "C:\\t.csv"),
        ("w=weights:lr=3.csv", "w", "weights", {}, "lr=3.csv"),
        ("w=weights:depth=2:a:b", "w", "weights", {"depth": 2}, "a:b"),
        ("p=python:exact=4:my.bots:f", "p", "python", {"exact": 4}, "my.bots:f"),
        ("g=gtp:env A=b e --at x:1", "g", "gtp", {}, "env A=b e --at x:1"),
        ("n=nboard:depth=8:ntest x", "n", "nboard", {"depth": 8}, "ntest x"),
    ],
)
def test_grammar(text, label, name, options, argument):
    spec = parse_spec(text)
    assert (spec.label, spec.name, spec.options, spec.argument) == (label, name, options, argument)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("evaluaton1", "Did you mean 'evaluation1'"),
        ("", "unknown agent"),
        ("search:dept=3", "Did you mean 'depth'"),
        ("search:6", "expected key=value"),
        ("search:depth=0", "depth must be a whole number from 1"),
        ("search:depth=2.5", "whole number"),
        ("search:time=nan", "time must be a number"),
        ("search:depth=2,depth=3", "given twice"),
        ("random:epsilon=2", "from 0 to 1"),
        ("random:exact=61", "exact must be"),
        ("random:epsilon=0:x", "takes no argument"),
        ("nboard:depth=8", "nboard:COMMAND"),
        ("gtp:cwd=no-such-folder:x", "must be a folder"),
        ("=random", "label"),
        ("a\x1b[2J=random", "control characters"),
        ("w=weights:a\0b", "NUL"),
        ("weights:no-such.csv", "no-such.csv: No such file"),
        ("python:net:Player:checkpoint=x", "options come first.*python:checkpoint=x:net:Player"),
        ("network:value=discs:net:f", "unknown value"),
        ("python:f", "python:MODULE:NAME"),
        ("python:no_such_module:f", "No module named"),
        ("python:no_such.py:f", "no such file"),
        ("python:math:flor", "Did you mean 'floor'"),
        ("python:math:pi", "not a player"),
        (7, "is text"),
    ],
)
def test_a_bad_spec_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(text)


@pytest.mark.parametrize("spec", ["random", "greedy", "evaluation2:depth=2", "mcts:playouts=20"])
def test_a_seed_fixes_a_whole_legal_game(spec):
    def game(agent):
        positions = [START]
        while not positions[-1].is_over:
            positions.append(positions[-1].play(agent.act(positions[-1])))
        return positions

    agent = make_agent(spec, seed=1)
    assert game(copy.deepcopy(agent)) == game(agent) == game(make_agent(spec, seed=1))
    assert len({tuple(game(make_agent(spec, seed=seed))) for seed in range(6)}) > 1
    assert agent.act("OX" + "-" * 62 + " X") == PASS
    with pytest.raises(InputError, match="game is over"):
        agent.act("X" + "-" * 63 + " X")


@pytest.mark.parametrize("spec", ["random:exact=36", "search", "search:time=5", "perfect"])
def test_all_of_4x4_can_be_played_exactly(spec):
    agent, position = make_agent(spec, size=4), Position.initial(4)
    while not position.is_over:
        position = position.play(agent.act(position))
    assert oracle.final_score(str(position)[:-1] + "X") == -10
    assert agent.act("OX" + "-" * 14 + " X") == 16
    with pytest.raises(InputError, match="size must be 4, 6 or 8, not 5"):
        make_agent(spec, size=5)


def test_epsilon_is_the_share_of_random_moves():
    position = oracle.random_position(2, 30)
    (best,) = set(choices(make_agent("evaluation1"), position))
    played = choices(make_agent("evaluation1:epsilon=0.4"), position, 4000)
    expected = 0.6 + 0.4 / len(position.legal_moves())
    assert played.count(best) / 4000 == pytest.approx(expected, abs=0.03)
    assert set(played) == set(position.legal_moves())


def test_exact_hands_over_at_its_number_of_empties():
    agent = make_agent("random:exact=8")
    for seed in range(10):
        position = oracle.random_position(seed, 8)
        (move,) = set(choices(agent, position, 5))
        assert -solve(position.play(move)).score == solve(position).score
    earlier = oracle.random_position(0, 9)
    assert set(choices(agent, earlier)) == set(earlier.legal_moves())


def test_python_players_are_found_by_module_and_by_file(tmp_path, monkeypatch):
    (tmp_path / "spec_test_bots.py").write_text(
        "def text(position): return 'F5'\n"
        "class Batch:\n"
        "    def act_batch(self, observations, masks): return masks.argmax(axis=1)\n"
        "class Raw:\n"
        "    def choose(self, turns): return [99] * len(turns)\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert make_agent("python:spec_test_bots:text").act(START) == 37
    assert make_agent(f"python:{tmp_path / 'spec_test_bots.py'}:Batch").act(START) == 19
    with pytest.raises(InputError, match="out of range"):
        make_agent("python:spec_test_bots:Raw").act(START)


def test_a_file_hidden_by_another_module_is_pointed_out(tmp_path, monkeypatch):
    (tmp_path / "copy.py").write_text("def copy(position): return 'f5'")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    with pytest.raises(InputError, match=r"also called copy; .* python:copy\.py:NAME"):
        make_agent("python:copy:copy")


@pytest.mark.parametrize(
    ("path", "meant"),
    [("bot.py", "python:bot.py:NAME"), ("t.csv", "weights:t.csv"), ("m.zip", "model:m.zip")],
)
def test_a_bare_path_is_answered_with_its_spec(tmp_path, monkeypatch, path, meant):
    monkeypatch.chdir(tmp_path)
    (tmp_path / path).touch()
    with pytest.raises(InputError, match=f"write {meant}"):
        parse_spec(path)


def test_only_on_windows_may_a_folder_have_a_drive(monkeypatch):
    monkeypatch.setattr(os.path, "isdir", lambda _: True)
    for system, folder, command in ((posixpath, "C", "/a:b"), (ntpath, "C:/a", "b")):
        monkeypatch.setattr(os.path, "splitdrive", system.splitdrive)
        spec = parse_spec("gtp:cwd=C:/a:b")
        assert (spec.options["cwd"], spec.argument) == (folder, command)


def test_the_command_lists_every_kind(othello):
    assert [line["name"] for line in othello("agents", "--json").json_lines] == list(KINDS)
    assert "nboard:COMMAND" in othello("agents").out
    assert "distilled" in KINDS["alphazero-distilled"].summary


def test_act_many_gives_each_positions_move_and_none_after_the_end():
    positions = [oracle.random_position(seed, 2 + seed % 40) for seed in range(300)]
    positions += [Position.parse("OX" + "-" * 62 + " X"), Position.parse("X" + "-" * 63 + " X")]
    agent = make_agent("search:depth=1,exact=0")
    expected = [-1 if each.is_over else agent.act(each) for each in positions]
    assert expected[-2:] == [PASS, -1]
    for given in (positions, PositionBatch(positions), (Game(each, ()) for each in positions)):
        assert agent.act_many(given).tolist() == expected
    assert agent.act_many([]).shape == (0,)


def test_act_many_draws_anew_for_each_position_and_call_as_the_seed_says():
    def draws(seed):
        agent = make_agent("random", seed)
        return [agent.act_many(PositionBatch.initial(50)).tolist() for _ in range(2)]

    first, second = draws(1)
    assert [first, second] == draws(1) != draws(2)
    assert first != second
    assert set(first) == set(START.legal_moves())
