import pytest

from tests.support import run_python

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


def test_redirected_output_is_utf8_on_any_console(tmp_path):
    path = tmp_path / "game.pgn"
    path.write_text('[Black "名"]\n1. f5', encoding="utf-8")
    done = run_python("-m", "othello_cli", "convert", path, "--to", "sgf", PYTHONIOENCODING="ascii")
    assert "PB[名]" in done.stdout


def test_small_boards_need_their_size_and_say_so(othello):
    there = othello("convert", "c2b2b3", "--size", 6, "--to", "sgf")
    back = othello("convert", "-", "--size", 6, "--to", "transcript", stdin=there.out)
    assert (back.status, back.out, back.err) == (0, "c2b2b3\n", "")
    for text in ("c2b2b3", there.out):
        refused = othello("convert", "-", "--to", "ggf", stdin=text)
        assert refused.status == 2
        assert "--size 6 reads" in refused.err
    assert othello("convert", "-----OX--XO----- X", "--to", "obf").out == "-----OX--XO----- X;\n"
