import json
import threading
import time
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from othello_env import PASS, Game, InputError
from othello_env.game.symmetry import ACTION_IMAGES
from othello_env.play.games import Games, play_games
from othello_env.play.players import RandomPlayer
from solvers import make_dataset
from solvers.datasets import sources
from solvers.datasets.heuristic import HeuristicPlayer
from solvers.datasets.plan import parse_empties
from tests import oracle
from tests.stored import games_file, position_of, random_game, rows_in
from tests.support import outside_data


def first_move(position):
    return position.legal_moves()[0]


def canonical(position):
    image = position.canonical()
    return image.player, image.opponent


def test_every_legal_move_has_the_score_of_plain_minimax(tmp_path, othello):
    outcome = othello("dataset", tmp_path, "--positions", 150, "--empties", "1-5", "--json")
    rows = rows_in(tmp_path)
    assert (outcome.status, len(rows)) == (0, 150)
    for row in rows:
        text = str(position_of(row))
        expected = [-128] * 65
        for action in oracle.legal_moves(text):
            expected[action] = -oracle.minimax(oracle.play(text, action))
        assert (row["move_scores"], row["score"]) == (expected, max(expected))
        assert row["empties"] == text.count("-")
    assert any(row["move_scores"][PASS] != -128 for row in rows)
    (summary,) = outcome.json_lines
    assert summary["splits"] == Counter(row["split"] for row in rows)
    assert summary["scores"]["counts"] == Counter(str(row["score"]) for row in rows)
    assert summary["by_empties"] == {str(empties): 30 for empties in range(1, 6)}


def test_pandas_opens_a_split_with_the_documented_types(tmp_path, othello):
    outcome = othello("dataset", tmp_path, "--positions", "1e2", "--empties", 4, "--test", 0)
    assert "100 positions" in outcome.out
    frame = pd.read_parquet(tmp_path / "train")
    assert frame.dtypes.astype(str).to_dict() == {
        "player": "uint64",
        "opponent": "uint64",
        "black_to_move": "bool",
        "empties": "int8",
        "score": "int8",
        "move_scores": "object",
        "game": "int64",
    }
    assert frame.player.max() >= 2**63
    assert list(pd.read_parquet(tmp_path / "test").columns) == list(frame.columns)


@pytest.mark.parametrize("source", [None, "evaluation1"])
def test_rows_depend_on_the_seed_and_on_neither_workers_nor_shards(tmp_path, source):
    def rows(name, workers, **options):
        plan = dict(positions=200, empties=(3, 6), agent=source, **options)
        make_dataset(tmp_path / name, **plan, workers=workers)
        return rows_in(tmp_path / name)

    first = rows("one", 1)
    assert first == rows("five", 5) == rows("shards", 2, shard_size=77)
    assert first != rows("seed", 1, seed=1)


def test_the_default_source_keeps_its_rows(tmp_path):
    """A change here means that SAMPLER_VERSION must rise."""
    make_dataset(tmp_path, positions=500, empties=(2, 6))
    assert sum(row["player"] * (row["game"] + 1) for row in rows_in(tmp_path)) % 10**9 == 73298626


def test_the_built_in_player_beats_random_play():
    games = play_games(Games.initial(300), HeuristicPlayer(), RandomPlayer())
    assert np.mean(games.black_scores > 0) > 0.9


@pytest.mark.parametrize("per_game", [1, None])
def test_repeated_and_mirrored_games_leak_nothing_between_splits(tmp_path, per_game):
    games = [random_game(seed) for seed in range(60)]
    mirrored = [Game.from_moves(ACTION_IMAGES[8][7][list(game.moves)]) for game in games]
    file = games_file(tmp_path / "games.txt", games + mirrored + games)
    plan = {
        "positions": "all",
        "files": (file,),
        "empties": (2, 5),
        "per_game": per_game,
        "validation": 0.3,
        "test": 0.3,
    }
    make_dataset(tmp_path / "out", **plan)
    rows = rows_in(tmp_path / "out")
    keys = [canonical(position_of(row)) for row in rows]
    assert len(set(keys)) == len(keys)
    assert len({(row["game"] % 60, row["split"]) for row in rows}) == 60
    assert len({row["split"] for row in rows}) == 3
    offered = {
        canonical(position)
        for game in games
        for position in game.positions()
        if 2 <= position.empties <= 5 and not position.is_over
    }
    assert set(keys) == offered if per_game is None else set(keys) < offered


def test_split_fractions_are_kept(tmp_path):
    plan = {"positions": 5000, "empties": (2, 3), "validation": 0.05, "test": 0.25}
    splits = make_dataset(tmp_path, **plan)["splits"]
    assert splits == pytest.approx({"train": 3500, "validation": 250, "test": 1250}, abs=90)


def test_a_source_that_runs_dry_says_so_and_finishes(tmp_path, othello, monkeypatch):
    monkeypatch.setattr(sources, "PATIENCE", 100)
    outcome = othello(
        *("dataset", tmp_path, "--positions", 10**9, "--empties", "5-6", "--json"),
        *(
            "--source",
            f"python:{__name__}:first_move",
            "--explore",
            0,
            "--opening-plies",
            2,
            "--workers",
            1,
        ),
    )
    assert outcome.status == 0
    assert f"only {len(rows_in(tmp_path))} distinct positions" in outcome.err
    assert json.loads((tmp_path / "manifest.json").read_text())["complete"]


def test_several_files_and_bare_positions_are_sources(tmp_path, othello):
    positions = [oracle.random_position(seed, 5 + seed) for seed in range(4)]
    (tmp_path / "a.obf").write_text("".join(f"{position};\n" for position in positions))
    game = random_game(9)
    files = ["--source", tmp_path / "a.obf", "--source", games_file(tmp_path / "b.txt", [game])]
    outcome = othello("dataset", tmp_path / "out", "--positions", 50, "--empties", "5-6", *files)
    assert "Left out 2 of the records" in outcome.err
    assert "the files hold no more" in outcome.err
    expected = positions[:2] + [p for p in game.positions() if 5 <= p.empties <= 6]
    assert [position_of(row) for row in rows_in(tmp_path / "out")] == expected


def test_a_bad_record_stops_the_run_unless_skipped(tmp_path, othello):
    file = tmp_path / "games.txt"
    file.write_text(f"{random_game(0).transcript}\nf5f5\n{random_game(1).transcript}\n")
    command = ["dataset", tmp_path / "out", "--positions", "all", "--empties", 7, "--source", file]
    stopped = othello(*command)
    assert stopped.status == 2
    assert "line 2" in stopped.err
    assert othello(*command, "--skip-bad").status == 0
    assert {row["game"] for row in rows_in(tmp_path / "out")} == {0, 1}


def test_wthor_and_its_pgn_give_the_same_dataset(tmp_path):
    for name in ("wthor/WTH_1977.wtb", "pgn/WTH_1977.pgn"):
        plan = {"positions": "all", "empties": (6, 8), "files": (outside_data(name),)}
        assert make_dataset(tmp_path / name[:3], **plan)["positions"] > 30
    assert rows_in(tmp_path / "wth") == rows_in(tmp_path / "pgn")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either --positions N or --games N"),
        ("--positions 0", "positions must be a whole number"),
        ("--positions lots", "not 'lots'"),
        ("--positions all", "needs a file"),
        ("--positions 9 --empties 14-10", "write 10-14"),
        ("--positions 9 --empties 0-4", "from 1 to 36"),
        ("--positions 9 --empties 50-70", "from 1 to 36"),
        ("--positions 9 --empties ten", "not a range of empties"),
        ("--positions 9 --test 0.6 --validation 0.6", "more than 1"),
        ("--positions 9 --explore nan", "explore must be a number from 0 to 1"),
        ("--positions 9 --source evaluaton1", "evaluation1"),
        ("--positions 9 --source missing.wtb", "missing.wtb: No such file"),
        ("--positions 9 --source -", "standard input"),
        ("--positions 9 --source random --source greedy", "one agent"),
        ("--positions 9 --plies", "belong to whole games"),
        ("--positions 1e9 --shard-size 1", "larger shard size"),
        ("--games 9 --empties 5", "belongs to positions"),
        ("--verify", "not a dataset"),
        ("--sample 5 --positions 1", "belongs to --verify"),
        ("--positions 9 --empties 30-50", "a depth gives estimates"),
        ("--positions 9 --empties 30-61 --depth 2", "from 1 to 60, not 61"),
        ("--positions 9 --empties 30-40 --size 6", "from 1 to 32, not 40 on 6x6"),
        ("--positions 9 --depth 0", "depth must be"),
        ("--positions 9 --exact 4", "belongs to positions with a depth"),
        ("--positions 9 --depth 2 --exact 37", "from 0 to 36"),
        ("--positions 9 --size 5", "size must be 4, 6 or 8"),
        ("--positions 9 --tokens squares", "belong to whole games"),
        ("--games 9 --tokens square", "squares"),
        ("--games 9 --size 6 --tokens othello-gpt", "are for 8x8, but the games are for 6x6"),
    ],
)
def test_bad_input_is_named_and_does_not_spoil_the_folder(tmp_path, othello, arguments, cause):
    outcome = othello("dataset", tmp_path, *arguments.split())
    assert outcome.status == 2
    assert cause in outcome.err
    assert {path.name for path in tmp_path.iterdir()} <= {".lock"}


@settings(max_examples=40)
@given(st.text("0123456789-.: x", max_size=8))
def test_a_range_is_refused_or_round_trips(text):
    try:
        low, high = parse_empties(text)
    except InputError:
        return
    assert parse_empties(f"{low}-{high}") == (low, high)


def test_the_function_and_the_command_make_the_same_dataset(tmp_path, othello):
    heard = []
    summary = make_dataset(
        tmp_path,
        positions=np.int64(70),
        empties=(3, np.int8(4)),
        agent="greedy",
        progress=lambda *counts: heard.append(counts),
    )
    assert (summary["positions"], heard[0], heard[-1]) == (70, (0, 70), (70, 70))
    again = othello("dataset", tmp_path, "--positions", 70, "--empties", "3-4", "--source=greedy")
    assert "all there already" in again.out


def test_every_setting_of_the_first_releases_is_taken_at_its_default(tmp_path):
    defaults = {
        "games": None,
        "empties": (10, 14),
        "agent": None,
        "files": (),
        "per_game": None,
        "plies": False,
    }
    defaults.update(solve_at=0, explore=0.05, opening_plies=6, validation=0.1, test=0.1, seed=0)
    defaults.update(shard_size=None, size=8, depth=None, exact_at=None, tokens="othello-gpt")
    make_dataset(tmp_path, positions=1)
    assert make_dataset(str(tmp_path), positions=1, **defaults)["resumed"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"empties": "10-14"}, "a pair"),
        ({"empties": 12}, "a pair"),
        ({"agent": min}, "agent must be text"),
        ({"emptys": (3, 4)}, "Did you mean 'empties'"),
    ],
)
def test_a_wrong_kind_of_argument_is_named(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        make_dataset(tmp_path / "out", positions=1, **arguments)
    assert not (tmp_path / "out").exists()


IN_USE = threading.Lock()


def jealous_player(position):
    assert IN_USE.acquire(blocking=False)
    time.sleep(0.0001)  # lets another thread in
    IN_USE.release()
    return position.legal_moves()[0]


def test_a_python_source_is_never_called_from_two_threads_at_once(tmp_path):
    source = f"mine=python:{__name__}:jealous_player"
    summary = make_dataset(tmp_path, positions=16, empties=(2, 2), agent=source, workers=4)
    assert summary["positions"] == 16
