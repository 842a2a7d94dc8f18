import shutil

import pytest

from othello_env import Position, move_text
from othello_env.formats.reader import Reader
from solvers.threats.prover import SearchInterrupt, Verdict
from tests.othello_env.formats.examples import random_game
from tests.solvers.threats.naive import Judge, NaiveOthello

ZUGZWANG = "--XXO-----XX-------OO----X".ljust(64, "-") + " X"
AT_ONCE = "-OX".ljust(64, "-") + " X"
PHUTBALL = "...../...../..X../..O../...../...../....."
GAMES = [random_game(seed) for seed in range(3)]
TRANSCRIPTS = "".join(game.transcript + "\n" for game in GAMES)


def test_a_line_for_each_position(othello):
    text = "\n".join([AT_ONCE, ZUGZWANG, str(Position.initial())])
    lines = othello(
        "threats", "-", "--goal", "corner", "--depth", 2, "--json", stdin=text
    ).json_lines
    keys = ("position", "result", "line", "order", "zone")
    assert [tuple(line[key] for key in keys) for line in lines] == [
        (AT_ONCE, "proved", ["a1"], 0, ["a1", "b1", "c1"]),
        (ZUGZWANG, "proved", ["f1", "b1", "a1"], None, None),
        (str(Position.initial()), "refuted", [], None, None),
    ]
    assert all(line["nodes"] > 0 for line in lines)


def test_the_board_shows_the_line_and_the_zone(othello):
    out = othello("threats", AT_ONCE).out
    assert "1 [1][O][X] ." in out
    assert "proved at order 0: Black can take a corner within 3 turns\nline: a1" in out


def test_a_transcript_argument_means_its_last_position(othello):
    (line,) = othello(
        "threats", "f5d6", "--order", 1, "--no-killers", "--no-zones", "--json"
    ).json_lines
    assert (line["position"], line["result"]) == (
        str(Position.initial().play("f5").play("d6")),
        "unknown",
    )
    assert len(othello("threats", "-", "--last", "--json", stdin=TRANSCRIPTS).json_lines) == 3


def test_phutball(othello):
    (line,) = othello("threats", PHUTBALL, "--game", "phutball", "--json").json_lines
    assert (line["result"], line["order"], line["line"][0]) == ("proved", 1, ["c2"])
    assert line["line"][-1][:3] == ["c4", "c3", "c2"]
    assert " 4  .  [.] [O] [.]  ." in othello("threats", PHUTBALL, "--game", "phutball").out


def test_games_give_a_suite_of_every_forced_corner(othello, tmp_path):
    judge, expected = Judge(NaiveOthello("corner")), {}
    for position in (each for game in GAMES for each in game.positions()):
        if forcing := tuple(
            move
            for move in position.legal_moves()
            if move in (0, 7, 56, 63) or judge.survives(position.play(move), 1)
        ):
            expected[position] = forcing
    path = tmp_path / "suite.jsonl"
    outcome = othello("threats", "-", "--depth", 2, "-o", path, stdin=TRANSCRIPTS * 2)
    assert f"{len(expected)} tactics" in outcome.err
    assert [(each.position, each.tactic.moves) for each in Reader(path)] == [*expected.items()]
    assert othello("threats", "-", "-o", path, stdin=TRANSCRIPTS).status == 2

    printed = othello("threats", "-", "--depth", 2, "--min-turns", 2, stdin=TRANSCRIPTS)
    slower = {each: moves for each, moves in expected.items() if not judge.can_win(each, True)}
    assert len(slower) > 1
    assert {each.position: each.tactic.moves for each in Reader(printed.out)} == slower
    for line in printed.json_lines:
        assert line["line"][0] in map(move_text, slower[Position.parse(line["position"])])


def test_ctrl_c_prints_unknown(othello, monkeypatch):
    def interrupt(*_):
        raise SearchInterrupt(Verdict("unknown", 9, stopped_by="interrupt"))

    monkeypatch.setattr("solvers.threats.prover.Prover.prove", interrupt)
    outcome = othello("threats", "f5", "--json")
    assert (outcome.status, outcome.json_lines[0]["result"]) == (130, "unknown")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("f5", "--goal", "edge"), "unknown goal"),
        (("f5", "--depth", 0), "depth must be"),
        (("f5", "--game", "go"), "unknown game"),
        (("f5", "--min-turns", 4), "--min-turns"),
        (("..../.O./...", "--game", "phutball"), "line 1: row 2 of the diagram has 3 points"),
        ((PHUTBALL, "--game", "phutball", "-o", "suite.jsonl"), "Othello only"),
    ],
)
def test_bad_input(othello, arguments, cause):
    outcome = othello("threats", *arguments)
    assert outcome.status == 2
    assert cause in outcome.err


def test_small_boards(othello, tmp_path):
    out = othello("threats", "-OX------------- X").out
    assert out.startswith("   a  b  c  d\n1 [1][O][X] .\n")
    games = [random_game(seed, Position.initial(6)) for seed in range(3)]
    text, suite = "".join(game.transcript + "\n" for game in games), tmp_path / "suite.jsonl"
    assert "--size 6 reads" in othello("threats", "-", stdin=text).err
    assert othello("threats", "-", "--size", 6, "--depth", 2, "-o", suite, stdin=text).status == 0
    judge = Judge(NaiveOthello("corner", 6))
    forced = {each for game in games for each in game.positions() if judge.attack(each, 2)}
    assert {record.position for record in Reader(suite)} == forced
    assert othello("threats", PHUTBALL, "--game", "phutball", "--size", 6).status == 2


@pytest.mark.parametrize(
    ("options", "texts"),
    [(["--last"], TRANSCRIPTS.split()), (["--game=phutball"], [PHUTBALL, f"{PHUTBALL} down"])],
)
def test_several_files_a_folder_and_a_zip_in_any_encoding(othello, tmp_path, options, texts):
    (folder := tmp_path / "problems").mkdir()
    for number, text in enumerate(texts):
        (folder / f"{number}.txt").write_text(f"# \u554f\u984c\n{text}\n", encoding="shift_jis")
    expected = othello("threats", *texts, *options, "--json").json_lines
    assert len(expected) == len(texts)
    packed = shutil.make_archive(tmp_path / "packed", "zip", folder)
    for inputs in (sorted(folder.iterdir()), [folder], [packed]):
        found = othello("threats", *inputs, *options, "--json", "--encoding", "shift_jis")
        assert found.json_lines == expected
