"""Several files, folders and zips."""

import gzip
import zipfile

import pytest

from othello_env import InputError, Reader, read_games, write_games
from tests.othello_env.formats.examples import game_of, wthor_bytes, wthor_names

FILES = {
    "game2.txt": b"f5d6\nBlack: Ann\n",
    "game10.sgf.gz": gzip.compress(b"(;GM[2];B[e6])"),
    "old/1977.wtb": wthor_bytes([game_of("f5f6")]),
    "old/WTHOR.JOU": wthor_names(["Bob"], 20),
    "README": b"The club's games.\n",
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    ".hidden": b"f5a1",
    "__MACOSX/game2.txt": b"f5a1",
}


def zipped(path, files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def in_folder(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content)
    return path


@pytest.mark.parametrize("pack", [zipped, in_folder])
def test_a_collection_is_read_in_order_and_its_other_files_are_told(tmp_path, pack):
    reader = Reader(pack(tmp_path / "club", FILES))
    records = list(reader)
    found = [(each.game.transcript, each.game.tags.get("Black")) for each in records]
    assert found == [("f5d6", "Ann"), ("e6", None), ("f5f6", "Bob")]
    assert records[0].place.endswith("game2.txt, line 1")
    with pytest.warns(UserWarning, match="passed over 2 other files"):
        assert len(list(read_games(tmp_path / "club"))) == 3


@pytest.mark.parametrize("pack", [zipped, in_folder])
@pytest.mark.parametrize("bad", [b"f5a1", b"Tiger f5d6c3", b"id,moves\n1,"])
def test_a_damaged_file_of_games_is_no_other_file(tmp_path, pack, bad):
    path = pack(tmp_path / "club", {"a": bad, "b": b"f5"})
    with pytest.raises(InputError, match=r"club.a[,:]"):
        list(Reader(path))
    reader = Reader(path, skip_bad=True)
    assert (len(list(reader)), reader.bad) == (1, 1)


def test_inputs_of_every_kind_go_together(tmp_path):
    folder = in_folder(tmp_path / "folder", {"a": b"d3", "notes": b"Hello"})
    zipped(folder / "b.zip", {"c": b"c4"})
    games = Reader([folder, "f5", folder / "a"]).games()
    assert [game.transcript for game in games] == ["d3", "c4", "f5", "d3"]
    with pytest.raises(InputError, match="notes: no game or position"):
        list(Reader([folder / "a", folder / "notes"]))


@pytest.mark.parametrize(
    ("files", "method", "cause"),
    [
        ({"a": b"f5\n", "bomb": b" " * 2**24}, zipfile.ZIP_DEFLATED, "over the limit of 16 MB"),
        ({"a": gzip.compress((b"f5 " + b"n" * 2**19 + b"\n") * 33, 1)}, 8, "over the limit"),
        ({"a": b"f5"}, zipfile.ZIP_BZIP2, "unusual compression"),
        ({"[Content_Types].xml": b""}, zipfile.ZIP_STORED, "save it as CSV"),
        ({}, zipfile.ZIP_STORED, "holds no game"),
    ],
    ids=["bomb", "bomb inside", "bzip2", "spreadsheet", "empty"],
)
def test_zips_that_are_refused(tmp_path, files, method, cause):
    with pytest.raises(InputError, match=cause):
        list(Reader(zipped(tmp_path / "a.zip", files, method)))


def test_a_zip_with_a_wrong_checksum_is_refused(tmp_path):
    path = zipped(tmp_path / "a.zip", {"a": b"f5d6"}, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"f5d6", b"f5f6"))
    with pytest.raises(InputError, match="damaged"):
        list(Reader(path))


def test_the_limits_on_files_and_bytes(tmp_path, monkeypatch):
    files = dict.fromkeys("abc", b"f5\n" * 100)
    paths = zipped(tmp_path / "a.zip", files), in_folder(tmp_path / "folder", files)
    for path in paths:
        assert len(list(Reader(path, max_bytes=900))) == 300
        with pytest.raises(InputError, match="over the limit"):
            list(Reader(path, max_bytes=899))
    monkeypatch.setattr("othello_env.formats.origin.MAX_FILES", 2)
    for path in paths:
        with pytest.raises(InputError, match="over the limit of 2 files"):
            next(iter(Reader(path)))


def test_a_file_being_written_has_no_name_that_a_kill_would_leave(tmp_path):
    def games():
        for _ in range(2):
            yield game_of("f5")
            assert list(tmp_path.iterdir()) == []

    assert write_games(games(), tmp_path / "games.txt") == 2
