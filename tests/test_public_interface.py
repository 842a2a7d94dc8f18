"""What has been released stays: each name, argument and flag in `released_interface.txt`."""

import functools
import inspect
import re

import pytest
import typer.main

import agents
import othello_env
import solvers
from othello_cli.main import app
from tests.support import ROOT, run_python

PACKAGES = othello_env, solvers, agents
RELEASED = (ROOT / "tests" / "released_interface.txt").read_text(encoding="utf-8").splitlines()
COMMANDS = [line for line in RELEASED if line.startswith("othello ")]
NAMES = [line for line in RELEASED if line not in COMMANDS]


def find(dotted):
    first, *rest = dotted.split(".")
    if first in ("OthelloFeatures", "OthelloPolicy"):
        pytest.importorskip("sb3_contrib")
    (package,) = (package for package in PACKAGES if first in package.__all__)
    return functools.reduce(getattr, rest, getattr(package, first))


def parameters(function):
    found = inspect.signature(function).parameters
    return {name: parameter for name, parameter in found.items() if name != "self"}


@pytest.mark.parametrize("line", NAMES, ids=lambda line: re.split("[( ]", line)[0])
def test_a_released_name_takes_what_it_took(line):
    name, arguments, base = re.fullmatch(r"([\w.]+)(?:\((.*)\)| < (\w+))?", line).groups()
    export = find(name)
    if base:
        assert base in [kind.__name__ for kind in export.__mro__]
    if arguments:
        released = parameters(eval(f"lambda {arguments}: None", {"Point": lambda **_: "..."}))
        present = parameters(export)
        for place, old in enumerate(released.values()):
            if old.kind == old.POSITIONAL_OR_KEYWORD:
                assert list(present)[place] == old.name
            if old.kind != old.VAR_KEYWORD and old.default not in ("...", old.empty):
                assert present[old.name].default == old.default, old.name


@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split(" -")[0])
def test_a_released_command_takes_its_flags(line):
    words = line.split()[1:]
    flags = {word for word in words if word.startswith("-")}
    command = typer.main.get_command(app)
    for name in words[: -len(flags)]:
        command = command.commands[name]
    taken = command.get_params(typer.Context(command))
    assert flags <= {flag for parameter in taken for flag in parameter.opts}


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_every_export_has_a_docstring(package):
    for name in package.__all__:
        assert not callable(find(name)) or inspect.getdoc(find(name)), name


def test_help_loads_no_heavy_library():
    run = run_python("-X", "importtime", "-m", "othello_cli", "--help")
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "gymnasium", "pyarrow", "torch"}


def test_the_reference_lists_every_export():
    listed = re.findall("(?m)^::: (.*)", (ROOT / "docs" / "reference.md").read_text("utf-8"))
    exported = [f"{package.__name__}.{name}" for package in PACKAGES for name in package.__all__]
    assert sorted(listed) == sorted(exported)


def test_help_shows_every_command_with_its_whole_summary(othello):
    shown = " ".join(othello("--help").out.split())
    for name, command in typer.main.get_command(app).commands.items():
        assert f"{name} {command.help.splitlines()[0]}" in shown
