"""Each example, at a small size."""

import runpy
import shlex
import shutil
import struct
import sys

import numpy as np
import pytest

from agents import grade
from othello_env import PASS, read_games
from tests.stored import random_game, rows_in
from tests.support import COMMAND, ROOT


@pytest.fixture
def example(capfd, monkeypatch, tmp_path):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        monkeypatch.setenv("PYTHONPATH", str(ROOT))
        monkeypatch.chdir(tmp_path)
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capfd.readouterr().out

    return run


def wthor_file(path, games):
    content = struct.pack("<4BIHH4B", 20, 25, 1, 1, len(games), 0, 2025, 8, 0, 22, 0)
    for game in games:
        squares = bytes(10 * (m // 8) + m % 8 + 11 for m in game.moves if m != PASS)
        margin = game.final.score * (1 if game.final.black_to_move else -1)
        content += struct.pack("<3H2B60s", 0, 0, 0, 32 + margin // 2, 32, squares)
    path.write_bytes(content)
    return path


def test_wthor_to_pandas(example, tmp_path):
    file = wthor_file(tmp_path / "WTH_2025.wtb", [random_game(seed) for seed in range(20)])
    out = example("wthor_to_pandas.py", file, "year", "--empties", 4, 6)
    rows = [row for row in rows_in(tmp_path / "year") if row["split"] == "train"]
    assert f"{len(rows)} training positions from {len({row['game'] for row in rows})} games" in out
    spreads = [row["score"] - min(set(row["move_scores"]) - {-128}) for row in rows]
    printed = [int(item.split()[1]) for item in out.splitlines()[-1].split(", ")]
    assert max(printed) - min(printed) == max(spreads)


@pytest.mark.parametrize("engine", ["ours", "gtp-rhino"])
def test_own_player(example, tmp_path, engine):
    options = ["--engine", "gtp:" + shlex.join([*COMMAND, "engine", "greedy", "--protocol", "gtp"])]
    if engine == "gtp-rhino":
        if not shutil.which(engine):
            pytest.skip("gtp-rhino, of Debian's grhino, is not on the PATH")
        options = []
    out = example("own_player.py", "--games", 1, "--out", "match", *options)
    assert sorted(line.split()[0] for line in out.splitlines()) == ["engine", "evaluation1", "mine"]
    games = tmp_path / "match" / "games.jsonl"
    assert [game.final.is_over for game in read_games(games)] == [True] * 6


def test_train_rate_grade(example, monkeypatch):
    pytest.importorskip("sb3_contrib")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path, **__: path.touch())
    tiny = ROOT / "tests" / "samples" / "training-run" / "config.json"
    small = ["--steps", 128, "--games", 2, "--positions", 30, "--config", tiny]
    out = example("train_rate_grade.py", "run", *small)
    table = {line.split()[0]: line.split()[1:] for line in out.splitlines()[-3:]}
    assert sorted(table) == ["evaluation1", "policy", "random"]
    assert table["random"][0] == "+0"
    assert 0 < float(table["policy"][1].rstrip("%")) < 100


def test_tune_table(example, tmp_path):
    out = example("tune_table.py", "--games", 8, "--generations", 1, "--out", "table.csv")
    assert [line.split()[0] for line in out.splitlines()[-3:]] == [f"evaluation{n}" for n in "123"]
    table = np.loadtxt(tmp_path / "table.csv", delimiter=",")
    assert np.array_equal(table, table.T[::-1])
    assert grade(f"weights:{tmp_path / 'table.csv'}", [random_game(0)], empties=(2, 8)) == grade(
        table, [random_game(0)], empties=(2, 8)
    )


def test_alphazero_from_scratch(example):
    pytest.importorskip("torch")
    out = example("alphazero_from_scratch.py", "--rounds", 2, "--games", 48)
    before, after = (float(line.split()[2]) for line in out.splitlines())
    assert after < before
