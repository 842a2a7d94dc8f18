import errno
import itertools
import os
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest

from othello_env import InputError, read_games, write_games
from othello_env._runtime import files as storage
from othello_env._runtime.runs import exclusive_folder
from tests.stored import disk_with_room_for, random_game


def test_a_failed_write_leaves_the_old_file_and_no_scratch(tmp_path):
    def fail_halfway():
        with storage.atomic_path(tmp_path / "a") as scratch:
            scratch.write_text("half")
            raise OSError("no space")

    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError, match="no space"):
        fail_halfway()
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_a_folder_has_one_writer_and_is_never_somebody_elses(tmp_path):
    with exclusive_folder(tmp_path, "run.json"), pytest.raises(InputError, match="another"):
        exclusive_folder(tmp_path, "run.json").__enter__()
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(InputError, match="other files"):
        exclusive_folder(tmp_path, "run.json").__enter__()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not readable as JSON"),
        ("[" * 100_000, "not readable as JSON"),
        ("[]", "not an othello-test file"),
        ('{"format": "othello-test", "version": 2}', "upgrade"),
    ],
    ids=range(4),
)
def test_damaged_and_later_documents_are_refused(tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(InputError, match=cause):
        storage.read_json(tmp_path / "a", "othello-test", 1)


def test_a_file_managers_leavings_do_not_make_a_folder_somebody_elses(tmp_path):
    (tmp_path / ".DS_Store").touch()
    (tmp_path / "lost+found").mkdir()
    with exclusive_folder(tmp_path, "run.json"):
        assert (tmp_path / ".DS_Store").exists()


def test_a_failure_names_the_real_file(tmp_path):
    with disk_with_room_for(0), pytest.raises(OSError, match="No space") as full:
        storage.write_json(tmp_path / "a", {})
    with pytest.raises(FileNotFoundError) as missing:
        storage.write_json(tmp_path / "no" / "a", {})
    assert full.value.filename == str(tmp_path / "a")
    assert missing.value.filename == str(tmp_path / "no" / "a")


@pytest.mark.parametrize(("refusals", "content"), [(2, "{}\n"), (99, "old")])
def test_a_file_held_open_as_on_windows_is_waited_for(tmp_path, monkeypatch, refusals, content):
    replace, tries = Path.replace, itertools.count()

    def held_open(scratch, path):
        if next(tries) < refusals:
            raise PermissionError(errno.EACCES, "Access is denied", str(scratch))
        return replace(scratch, path)

    monkeypatch.setattr(Path, "replace", held_open)
    monkeypatch.setattr(storage, "_REPLACE_PAUSES", (0, 0, 0))
    (tmp_path / "a").write_text("old")
    with pytest.raises(PermissionError) if content == "old" else nullcontext():
        storage.write_json(tmp_path / "a", {})
    assert [path.read_text() for path in tmp_path.iterdir()] == [content]


def test_of_two_writers_of_one_new_file_the_later_is_told(tmp_path):
    def games():
        write_games([random_game(1)], tmp_path / "games.txt")
        yield random_game(2)

    with pytest.raises(InputError, match="another writer"):
        write_games(games(), tmp_path / "games.txt")
    assert list(read_games(tmp_path / "games.txt")) == [random_game(1)]
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_mode_and_is_never_more_open(tmp_path, mode):
    (path := tmp_path / "a").write_text("old")
    path.chmod(mode)
    with storage.atomic_path(path) as scratch:
        scratch.write_text("new")
        assert not scratch.stat().st_mode & 0o077
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", mode)


def test_a_dead_writers_scratch_is_removed_and_a_live_ones_is_not(tmp_path):
    (tmp_path / ".a.0123abcd.partial").write_text("half")
    (old := tmp_path / ".b.0123abcd.partial").touch()
    os.utime(old, (0, 0))
    (tmp_path / "mine.partial").write_text("a download")
    with storage.atomic_path(tmp_path / "a") as scratch:
        scratch.write_text("slow")
        os.utime(scratch, (0, 0))
        storage.write_json(tmp_path / "a", {})
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["a download", "slow"]
