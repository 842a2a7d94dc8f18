import io
import re
import sys

import pytest

from othello_cli.main import main

GAMES = "f5d6c3\nf5f6d3g5h5h4f7h6c5\n"


@pytest.mark.parametrize("format", ["transcript", "ggf", "PGN", "sgf", "jsonl"])
def test_there_and_back_through_standard_input(othello, format):
    there = othello("convert", "-", "--to", format, stdin=GAMES.upper())
    back = othello("convert", "-", "--to", "transcript", stdin=there.out)
    assert (back.status, back.out, there.err, back.err) == (0, GAMES, "", "")


def test_a_transcript_as_the_argument(othello):
    (line,) = othello("convert", "F5 D6", "--to", "jsonl").json_lines
    assert (line["moves"], line["transcript"]) == (["f5", "d6"], "f5d6")


def test_output_is_replaced_only_when_asked(othello, tmp_path):
    path = tmp_path / "games.txt"
    assert othello("convert", "f5", "-o", path).status == 0
    refused = othello("convert", "e6", "-o", path)
    assert (refused.status, path.read_text()) == (2, "f5\n")
    assert "--overwrite" in refused.err
    assert othello("convert", path, "-o", path, "--to", "ggf", "--overwrite").status == 0
    assert path.read_text().endswith("B[F5];)\n")


def test_a_bad_record_stops_the_run_and_leaves_no_file(othello, tmp_path):
    outcome = othello("convert", "-", "-o", tmp_path / "games.pgn", stdin="f5\nf5a1\ne6\n")
    assert (outcome.status, list(tmp_path.iterdir())) == (2, [])
    assert "standard input, line 2: move 2: a1 is illegal" in outcome.err


def test_skip_bad_goes_on_and_counts(othello):
    outcome = othello("convert", "-", "--to", "transcript", "--skip-bad", stdin="f5\nf5a1\ne6\n")
    assert (outcome.status, outcome.out) == (0, "f5\ne6\n")
    assert "line 2: move 2" in outcome.err
    assert "skipped 1 bad record" in outcome.err


@pytest.mark.parametrize(
    ("options", "cause"), [((), "--to"), (("--to", "png"), "Did you mean 'pgn'")]
)
def test_the_format_must_be_known(othello, options, cause):
    outcome = othello("convert", "f5", *options)
    assert outcome.status == 2
    assert cause in outcome.err


def test_what_is_doubted_or_not_kept_is_told(othello):
    outcome = othello(
        "convert", "-", "--to", "transcript", stdin="f5=1 d6=2\ne6f4e3f6g5d6e7f5c5 0-1"
    )
    assert (outcome.status, outcome.out) == (0, "f5d6\ne6f4e3f6g5d6e7f5c5\n")
    assert "passed over 2 evaluations" in outcome.err
    assert "line 2: stated 0-1, counted 64-0" in outcome.err


def test_redirected_output_is_utf8_on_any_console(tmp_path, monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "ascii", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", console)
    with pytest.raises(SystemExit):
        main(["convert", '[Black "名"]\n1. f5', "--to", "sgf"])
    assert re.search(r"PB\[名\].*\)\n$", console.buffer.getvalue().decode())


def test_small_boards_need_their_size_and_say_so(othello):
    there = othello("convert", "c2b2b3", "--size", 6, "--to", "sgf")
    back = othello("convert", "-", "--size", 6, "--to", "transcript", stdin=there.out)
    assert (back.status, back.out, back.err) == (0, "c2b2b3\n", "")
    for text in ("c2b2b3", there.out):
        refused = othello("convert", "-", "--to", "ggf", stdin=text)
        assert refused.status == 2
        assert "--size 6 reads" in refused.err
    assert othello("convert", "-----OX--XO----- X", "--to", "obf").out == "-----OX--XO----- X;\n"


ANNOTATED = "{Hello} 1. f5!? {a ] b} 1... d6 (1... f6? {[%score -2] weak} 2. e6 (2. d3)) 2. c3 *"


@pytest.mark.parametrize("format", ["pgn", "sgf"])
def test_comments_and_variations_are_kept_where_they_can_be(othello, format):
    there = othello("convert", "-", "--to", format, stdin=f'[Black "a"]\n{ANNOTATED}')
    back = othello("convert", "-", "--to", "pgn", stdin=there.out)
    assert " ".join(back.out.split()).endswith(ANNOTATED)
    assert there.err == back.err == ""


@pytest.mark.parametrize("format", ["ggf", "pgn", "sgf"])
def test_ggfs_scores_and_times_are_kept(othello, format):
    moves = "B[F5/1.5/0.2]W[D6//3]B[C3/-2]W[D3];)\n"
    there = othello("convert", f"(;GM[Othello]CO[Hello]{moves}", "--to", format)
    back = othello("convert", "-", "--to", "ggf", stdin=there.out)
    assert (back.out.endswith(moves), "CO[Hello]" in back.out, back.err) == (True, True, "")


@pytest.mark.parametrize(
    ("text", "format", "losses"),
    [
        (f'[Round "1"] {ANNOTATED}', "ggf", ["1 comment", "1 variation", "1 move mark", "1 tag"]),
        (f'[Round "1"] {ANNOTATED}', "jsonl", ["2 comments", "1 variation ('f6 e6')"]),
        ('[Black "a"] 1. f5 (1. a1 {x}) *', "sgf", ["1 variation's move ('a1')", "1 comment"]),
        (
            "(;GM[Othello]KM[0.5]B[f5/2/3];)",
            "transcript",
            ["1 score", "1 move time", "1 other key"],
        ),
        ("(;GM[2];B[f5]TR[aa])", "sgf", ["1 other key ('TR[aa]')"]),
        ("-" * 27 + "OX------XO" + "-" * 27 + " X; F5:+0; D3:-2", "pgn", ["2 scores"]),
        ("f5d6  Tiger", "transcript", ["1 tag ('Name')"]),
    ],
)
def test_what_the_target_cannot_hold_is_told(othello, text, format, losses):
    outcome = othello("convert", "-", "--to", format, stdin=text)
    assert outcome.status == 0
    assert [loss for loss in losses if f"left out {loss}" not in outcome.err] == []


TABLE = """blackPlayerName,whitePlayerName,year,transcript
Rowan Zoé,Hazel Birch,2023,f5d6c3
Hazel Birch,Cedar Lane,2024,c4e3f6
Cedar Lane,Rowan Ash,03/11/2025,f5f6e6
"""


@pytest.mark.parametrize(
    ("flags", "games"),
    [
        (["--player", "zoe rowan"], ["f5d6c3"]),
        (["--player", "Birch"], ["f5d6c3", "c4e3f6"]),
        (["--year", "2024"], ["c4e3f6"]),
        (["--year", "2024-2025"], ["c4e3f6", "f5f6e6"]),
        (["--opening", "F5 D6"], ["f5d6c3", "c4e3f6"]),
        (["--opening", "f5d6", "--player", "Lane"], ["c4e3f6"]),
        (["--player", "Birc"], []),
        (["--year", "24"], []),
        (["--opening", "a1"], []),
    ],
)
def test_filters(othello, flags, games):
    outcome = othello("convert", "-", "--to", "transcript", *flags, stdin=TABLE)
    assert (outcome.status, outcome.out.split()) == (0 if games else 2, games)


def test_an_encoding_is_asked_for_once_and_then_used(othello, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text("f5d6\nBlack: Юра\n", encoding="cp1251")
    guessed = othello("convert", tmp_path, "--to", "pgn")
    assert (guessed.err.count("Windows-1252"), guessed.err.count("--encoding")) == (1, 1)
    told = othello("convert", tmp_path / "a", tmp_path / "b", "--to", "pgn", "--encoding", "cp1251")
    assert (told.out.count('[Black "Юра"]'), told.err) == (2, "")
