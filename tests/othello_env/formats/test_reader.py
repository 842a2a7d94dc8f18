import bz2
import gzip
import itertools
from pathlib import Path

import pytest

from othello_env import InputError
from othello_env.formats.reader import Reader, read_games
from othello_env.formats.source import MAX_LINE, MAX_NESTING, MAX_RECORD, MAX_RECORD_LINES
from othello_env.formats.writer import game_text
from tests.othello_env.formats.examples import (
    START,
    WRITTEN,
    game_of,
    game_with_passes,
    plays,
    random_game,
    reader_of,
    wthor_bytes,
)

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "latin-1": lambda text: text.encode("latin-1"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "double spaced": lambda text: text.replace("\n", " \n\t\n").encode(),
    "comments": lambda text: ("# f5\n" + text.replace("\n", "\n% a1\n")).encode(),
    "title": lambda text: f"Club games, 2024\n================\n\n{text}".encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
    "bzip2": lambda text: bz2.compress(text.encode()),
}


@pytest.mark.parametrize("format", [*WRITTEN, "obf"])
@pytest.mark.parametrize("saved", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, format, saved):
    played = [game_with_passes(), random_game(1, plies=9, Black="Zoé", Event="Été")]
    text = "".join(game_text(game, format) for game in played)
    clean = read(text)
    assert [record.position for record in clean] == [game.final for game in played]
    assert read(SAVED[saved](text)) == clean


@pytest.mark.parametrize("format", WRITTEN)
@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_letter_case_carries_no_meaning(games, format, case):
    game = game_with_passes()
    assert plays(games(case(game_text(game, format)))) == plays([game])


UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
NAMES_IN = dict.fromkeys(UNICODE, ("", "é", "“Œuvre” €", "虎定石")) | {
    "latin-1": ("", "é", "Åsa Ødegård"),
    "cp1252": ("", "é", "“Œuvre” €", "„Weiß“"),
}


@pytest.mark.parametrize("encoding", NAMES_IN)
@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_even_the_shortest_file_reads_in_each_encoding(games, encoding, end):
    for name in NAMES_IN[encoding]:
        content = (f"f5 {name}".strip() + end).encode(encoding)
        assert games(content) == [game_of("f5", Name=name) if name else game_of("f5")]


@pytest.mark.parametrize("encoding", NAMES_IN)
def test_the_only_accent_may_come_late(games, encoding):
    content = ("#" * 99 + "\n") * 3000 + "f5 Zoé\n"
    assert games(content.encode(encoding)) == [game_of("f5", Name="Zoé")]


def test_joined_files_keep_their_own_encodings(games):
    content = "f5 Zoé\n".encode() + "f5 Zoé\n".encode("latin-1")
    assert games(content) == [game_of("f5", Name="Zoé")] * 2


def test_joined_files_and_gzipped_wthor(games):
    game = game_of("f5d6")
    assert games(b"".join([gzip.compress("f5d6\n".encode("utf-8-sig"))] * 2)) == [game] * 2
    assert plays(games(gzip.compress(wthor_bytes([game])))) == plays([game])


def test_a_title_is_not_passed_over_in_silence(tmp_path):
    reader = reader_of(tmp_path, "76\nf5\n")
    assert (len(list(reader)), reader.summary()) == (1, "passed over 1 title line ('76')")


@pytest.mark.parametrize(
    "text", [str(START), " " + str(START).replace("-", "."), "f5", "1.f5 d6 2.c3", "(;GM[2];B[f5])"]
)
def test_the_input_may_be_the_text_itself(text):
    assert len(list(Reader(text))) == 1


def test_a_file_outranks_a_transcript_of_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("f5").write_text("e6")
    assert [game.transcript for game in read_games("f5")] == ["e6"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("missing.obf", "no such file"),
        ("f5d6.txt", "no such file"),
        (Path("f5d6"), "no such file"),
        ("a\0b", "null"),
        (None, "expected a file's path"),
    ],
)
def test_sources_that_cannot_be_read(source, cause):
    with pytest.raises(InputError, match=cause):
        list(Reader(source))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no game or position"),
        ("# only a remark\n", "holds no game or position"),
        ("Dear reader,\nhello.", "line 1, 'Dear reader,', is not a position"),
        ("(;GM[Othello]TY[10];)", "no usable game or position: skipped 1 game"),
        (b"PK\x03\x04" + bytes(40), "zip archive"),
        (bytes(100), "not a text file"),
        ("f5d6".encode("utf-16")[:-1], "not a text file, or is damaged"),
        (gzip.compress(b"f5\n" * 1000)[:-9], "damaged or cut short"),
        (gzip.compress(b"f5\n")[:-8] + bytes(8), "damaged or cut short"),
        (bz2.compress(b"f5\n")[:-9], "damaged or cut short"),
    ],
)
def test_files_with_nothing_to_read(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("head", "filler", "times", "cause"),
    [
        ("f5\n", "f5", MAX_LINE, "line 2 is over the limit"),
        ("(;GM[2]C[", "x" * 999 + "\n", MAX_RECORD // 999, "one record is over the limit"),
        ('[Event "?"]\n{', "x" * 999 + "\n", MAX_RECORD // 999, "one record is over the limit"),
        ("f5\n", " " * 999 + "\n", MAX_RECORD // 900, "one record is over the limit"),
        ('{"moves": "f5"}\n', "\n", MAX_RECORD_LINES + 200, "one record is over the limit"),
        ("(;GM[2]", "(;", MAX_NESTING, "nests deeper than the limit"),
        ('[Event "?"]\n', "(", MAX_NESTING + 1, "nest deeper than the limit"),
        ('{"moves": ', "[", 100_000, "nests too deeply"),
    ],
)
def test_limits_hold_after_decompression(read, head, filler, times, cause):
    with pytest.raises(InputError, match=cause):
        read(gzip.compress((head + filler * times).encode(), 1))


def test_the_limits_are_on_a_record_and_not_on_the_file(read):
    line = "f5d6 " + "n" * 10_000 + "\n"
    assert len(read(line * 300)) == 300 > MAX_RECORD / len(line)


@pytest.mark.parametrize("format", WRITTEN)
def test_records_come_before_the_stream_ends(tmp_path, format):
    text = game_text(game_of("f5d6"), format) * 10_000
    reader = reader_of(tmp_path, gzip.compress(text.encode())[:-8])
    assert len(list(itertools.islice(reader, 3))) == 3


def test_read_games_warns_of_what_it_skips(tmp_path):
    path = tmp_path / "mixed.ggf"
    path.write_text("(;GM[Othello]TY[10];)(;GM[Othello]B[f5];)")
    with pytest.warns(UserWarning, match="skipped 1 game"):
        assert len(list(read_games(path))) == 1


def test_a_second_value_in_sgf_is_told(tmp_path):
    reader = reader_of(tmp_path, "(;GM[2]PB[a]PB[b]C[one];B[f5]C[two])")
    assert list(reader.games()) == [game_of("f5", Black="a")]
    assert reader.summary() == "passed over 1 repeated key ('PB[b]')"
