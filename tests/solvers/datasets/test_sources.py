"""Arrays of tokens, folders and zips as sources."""

import shutil

import numpy as np
import pytest

from othello_env import Game, InputError, actions_to_tokens
from solvers import make_dataset
from solvers.datasets import sources
from solvers.datasets.store import Store
from tests.stored import games_file, random_game, rows_in

GAMES = [random_game(seed) for seed in range(12)]
ALL = {"games": "all", "shard_size": 4}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(sources, "_RECORD_BLOCK", 5)
    monkeypatch.setattr(sources, "_TOKEN_BLOCK", 4)


@pytest.mark.parametrize(("size", "tokens"), [(8, None), (8, "squares"), (6, None)])
@pytest.mark.parametrize(
    "rows", [{"games": "all", "solve_at": 3}, {"positions": 25, "empties": (1, 3)}]
)
def test_an_array_of_tokens_gives_what_its_transcripts_give(tmp_path, size, tokens, rows):
    games = [random_game(seed, size) for seed in range(11)]
    games.append(Game.from_moves(games[0].moves[:9], size=size))
    np.save(tmp_path / "tokens.npy", actions_to_tokens(games, vocabulary=tokens))
    text = games_file(tmp_path / "games.txt", games)
    make_dataset(tmp_path / "a", files=tmp_path / "tokens.npy", size=size, tokens=tokens, **rows)
    tokens = tokens if "games" in rows else None
    make_dataset(tmp_path / "b", files=str(text), size=size, tokens=tokens, **rows)
    assert rows_in(tmp_path / "a") == rows_in(tmp_path / "b")
    assert len(rows_in(tmp_path / "a")) == rows.get("positions", 12)


@pytest.mark.parametrize("token", [1, 0, -1, 61, 256 + 20])
def test_a_bad_token_is_named_and_a_skipped_row_keeps_its_number(tmp_path, othello, token):
    tokens = actions_to_tokens(GAMES)
    tokens[6, 2] = token
    np.save(tmp_path / "tokens.npy", np.asfortranarray(tokens, np.int16))
    command = ["dataset", tmp_path / "out", "--games", "all", "--source", tmp_path / "tokens.npy"]
    stopped = othello(*command)
    assert stopped.status == 2
    assert f"tokens.npy[6, 2]: {token} is no legal move" in stopped.err
    assert othello(*command, "--skip-bad").status == 0
    stored = {row["game"]: row["tokens"] for row in rows_in(tmp_path / "out")}
    assert stored == {row: tokens[row].tolist() for row in range(12) if row != 6}


@pytest.mark.parametrize(
    ("array", "cut", "cause"),
    [
        (np.ones((2, 60)), None, "not float64 of shape"),
        (np.ones(60, int), None, r"of shape \(60,\)"),
        (np.array([[41], [41, 28]], object), None, "not a NumPy array of numbers"),
        (np.ones((9, 60), int), 900, "not a NumPy array of numbers"),
        (np.ones((9, 60), int), 0, "not a NumPy array of numbers"),
        (np.ones((0, 60), int), None, "has no games"),
    ],
)
def test_other_arrays_are_refused(tmp_path, array, cut, cause):
    np.save(file := tmp_path / "tokens.npy", array)
    file.write_bytes(file.read_bytes()[:cut])
    with pytest.raises(InputError, match=cause):
        make_dataset(tmp_path / "out", games="all", files=file)


@pytest.fixture
def archive(tmp_path):
    (tmp_path / "archive").mkdir()
    games_file(tmp_path / "archive" / "year2.txt", GAMES[:7])
    games_file(tmp_path / "archive" / "year10.txt", GAMES[7:])
    return tmp_path / "archive"


@pytest.mark.parametrize("form", ["folder", "zip", "mixed"])
def test_a_collection_resumes_from_any_shard(tmp_path, archive, form):
    files = archive
    if form == "zip":
        files = shutil.make_archive(tmp_path / "games", "zip", archive)
    elif form == "mixed":
        np.save(tmp_path / "tokens.npy", actions_to_tokens(GAMES[:7]))
        files = [tmp_path / "tokens.npy", archive / "year10.txt"]
    for kept in (0, 1, 2):
        make_dataset(tmp_path / "out", files=files, **ALL)
        Store.open(tmp_path / "out").truncate(kept)
        assert make_dataset(tmp_path / "out", files=files, **ALL)["resumed"] == 4 * kept
        stored = [row["tokens"] for row in rows_in(tmp_path / "out")]
        assert stored == actions_to_tokens(GAMES).tolist()


def test_a_folder_that_changes_does_not_resume(tmp_path, archive, othello, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = ["--games", "all", "--source", "archive"]
    assert "lies within its source" in othello("dataset", "archive/out", *options).err
    assert othello("dataset", "out", *options).status == 0
    (archive / "year2.txt").rename(archive / "year20.txt")
    assert "source_sha256" in othello("dataset", "out", *options).err


def test_an_encoding_that_gives_other_games_does_not_resume(tmp_path, othello):
    lines = [game.transcript for game in GAMES]
    lines[1] = "\N{FULLWIDTH LATIN SMALL LETTER F}5"
    (file := tmp_path / "games.txt").write_text("\n".join(lines), encoding="cp932")
    command = ["dataset", tmp_path / "out", "--games=all", "--shard-size=4", "--source", file]
    assert othello(*command, "--encoding=cp932").status == 0
    Store.open(tmp_path / "out").truncate(1)
    assert "no longer give game 3" in othello(*command, "--skip-bad").err
    assert othello(*command, "--encoding=cp932").status == 0
    assert [row["game"] for row in rows_in(tmp_path / "out")] == list(range(12))
