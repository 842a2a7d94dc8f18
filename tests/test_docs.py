import json
import math
import re
import shlex

import pytest
import typer.main

from agents import make_agent
from othello_cli.main import app
from othello_env import Position, read_games
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_every_command_that_is_shown_has_its_flags():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    lines = re.findall(r"(?:^|`)othello ([a-z][^`#\n]*)", text, re.MULTILINE)
    assert lines
    root = typer.main.get_command(app)
    for line in lines:
        name, *words = shlex.split(line)
        command = root.commands[name]
        if name == "train":
            command = command.commands.get(words[0] if words else "", command.commands["ppo"])
        if name == "book" and words and words[0] in command.commands:
            command = command.commands[words[0]]
        taken = {flag for each in command.get_params(typer.Context(command)) for flag in each.opts}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]*[a-z]", word)} <= taken, line


@pytest.mark.parametrize("name", ["architecture.md", "contributing.md"])
def test_every_source_file_that_is_named_exists(name):
    folders = ["othello_env", "solvers", "agents", "othello_cli", "tests", "benchmarks"]
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"[\w/]+\.py\b", (ROOT / "docs" / name).read_text("utf-8"))
    assert named
    assert [each for each in named if not any(file.endswith(f"/{each}") for file in files)] == []


def run_first_example(page):
    names = {}
    exec(re.search(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1], names)
    return names


def follow(page, othello, capsys):
    """Run a page's Python and its commands in order. A `text` block is what was just printed."""
    names, printed = {}, ""
    for kind, code in re.findall(r"```(\w*)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if kind == "python":
            exec(code, names)
            printed = capsys.readouterr().out
        elif kind == "text":
            assert printed == code
        elif kind == "sh" and code.startswith("othello "):
            outcome = othello(*shlex.split(code)[1:])
            assert outcome.status == 0, outcome.err
            printed = outcome.out
    return printed


def test_the_readmes_example_prints_what_it_shows(othello, capsys):
    assert follow(ROOT / "README.md", othello, capsys)


def test_the_tutorial(othello, capsys, tmp_path, monkeypatch):
    pytest.importorskip("sb3_contrib")
    monkeypatch.chdir(tmp_path)
    printed = follow(ROOT / "docs" / "tutorial.md", othello, capsys)
    at_random, learner, _ = json.loads((tmp_path / "grades" / "report.json").read_text())["agents"]
    assert learner["mean_disc_loss"] < 0.6 * at_random["mean_disc_loss"]
    (game,) = read_games(printed.split("--open ")[1].strip(), size=6)
    assert game.final.is_over


def test_the_solver_pages_example_holds():
    assert run_first_example(ROOT / "docs" / "solver.md")["solution"].exact


def test_the_estimates_pages_example_holds():
    names = run_first_example(ROOT / "docs" / "estimates.md")
    assert sorted(names["found"].moves) == names["position"].legal_moves()


@pytest.mark.parametrize("recipe", [0, 1])
def test_the_stable_baselines3_recipes_run_at_a_small_size(recipe, tmp_path, monkeypatch):
    pytest.importorskip("sb3_contrib")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "rl-libraries.md").read_text("utf-8")
    code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[recipe]
    code, cuts = re.subn(r"(learn\(|eval_freq=)[\d_]+", lambda m: m[1] + "64", code)
    names = {}
    exec(code, names)
    assert cuts == 2
    assert math.isfinite(names["callback"].last_mean_reward)
    assert make_agent("model:runs/best_model.zip").act(Position.initial()) in (19, 26, 37, 44)


def test_the_tree_search_pages_example_plays_its_games_out():
    assert run_first_example(ROOT / "docs" / "tree-search.md")["batch"].is_over.all()
