import csv
import itertools
import json
import os
import shutil
import subprocess
from collections import Counter

import pytest

from agents import Tournament, run_tournament
from agents.arena.folder import TournamentFolder
from othello_env import InputError, read_games
from othello_env.errors import RunError
from tests import oracle
from tests.agents.helpers import mock_spec, saved_games, untimed
from tests.stored import disk_with_room_for, wait_until
from tests.support import COMMAND, ROOT, environment

SMALL = Tournament(["evaluation1", "greedy", "random"], games=4)
SAMPLE = ROOT / "tests" / "samples" / "tournament"


def moves(folder):
    return [game.moves for game in saved_games(folder)]


def test_replaying_the_saved_games_gives_the_standings(tmp_path):
    results = run_tournament(Tournament(SMALL.agents, games=40), out=tmp_path)
    points, discs, draws = Counter(), Counter(), 0
    for game in read_games(tmp_path / "games.jsonl"):
        margin = oracle.final_score(str(game.final)[:65] + "X")
        draws += margin == 0
        for colour, own in (("Black", margin), ("White", -margin)):
            points[game.tags[colour]] += (own > 0) + (own == 0) / 2
            discs[game.tags[colour]] += own
    assert draws == sum(each.draws for each in results.pairings) > 0
    for each in results.standings:
        expected = points[each.agent] / 160, discs[each.agent] / 160
        assert (each.score, each.mean_margin) == pytest.approx(expected)
    assert json.loads((tmp_path / "results.json").read_text()) == results.as_json()
    with (tmp_path / "standings.csv").open(newline="") as file:
        elos = [float(row["elo"]) for row in csv.DictReader(file)]
    assert elos == [each.elo for each in results.standings]


def test_names_stay_text_in_csv(tmp_path):
    names = ["=1+1", "@SUM(A1)", 'a,"b"', "黒"]
    run_tournament(Tournament([f"{name}=random" for name in names], games=1), out=tmp_path)
    with (tmp_path / "pairings.csv").open(encoding="utf-8", newline="") as file:
        cells = {row["black"] for row in csv.DictReader(file)}
    assert cells == {"'=1+1", "'@SUM(A1)", 'a,"b"', "黒"}


@pytest.mark.parametrize(
    ("lines", "torn"), [(0, 0), (0, 9), (1, 0), (6, 0), (9, 50), (23, -1), (24, 0)]
)
def test_it_resumes_from_wherever_the_file_was_cut(tmp_path, lines, torn):
    whole, expected = untimed(run_tournament(SMALL, out=tmp_path)), moves(tmp_path)
    before = [*(tmp_path / "games.jsonl").read_bytes().splitlines(keepends=True), b""]
    (tmp_path / "games.jsonl").write_bytes(b"".join(before[:lines]) + before[lines][:torn])
    assert untimed(run_tournament(SMALL, out=tmp_path)) == whole
    assert moves(tmp_path) == expected
    # The times in them show that finished rounds were not played again.
    assert (tmp_path / "games.jsonl").read_bytes().startswith(b"".join(before[: lines // 2 * 2]))


def test_a_killed_run_resumes(othello, tmp_path):
    arguments = ["evaluate", "mcts:playouts=20", "random", "--games", "100", "--json", "--out"]
    games = tmp_path / "cut" / "games.jsonl"
    with subprocess.Popen([*COMMAND, *arguments, games.parent], env=environment()) as run:
        wait_until(lambda: run.poll() is not None or (games.exists() and games.stat().st_size))
        run.kill()
    assert not (games.parent / "results.json").exists()
    resumed, whole = (
        othello(*arguments, tmp_path / name).json_lines[0] for name in ("cut", "whole")
    )
    assert untimed(resumed) == untimed(whole)


def test_a_write_cut_short_loses_no_finished_round(tmp_path):
    resource = pytest.importorskip("resource")
    whole = untimed(run_tournament(SMALL))
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.MonkeyPatch.context() as patch:
        append = TournamentFolder.append

        def append_to_a_small_disk(folder, leg):
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, usual[1]))
            try:
                append(folder, leg)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)

        patch.setattr(TournamentFolder, "append", append_to_a_small_disk)
        with pytest.raises(RunError, match="too large"):
            run_tournament(SMALL, out=tmp_path)
    kept = (tmp_path / "games.jsonl").read_bytes()[:8000]
    assert untimed(run_tournament(SMALL, out=tmp_path)) == whole
    assert (tmp_path / "games.jsonl").read_bytes()[:8000] == kept


def test_a_disk_that_fills_at_any_write_says_so_and_resumes(othello, tmp_path):
    command = ["evaluate", *SMALL.agents, "--games", 2, "--json", "--out"]
    whole = untimed(othello(*command, tmp_path / "whole").json_lines[0])
    for room in itertools.count():
        folder = tmp_path / str(room)
        with disk_with_room_for(room):
            outcome = othello(*command, folder)
        if outcome.status == 0:
            break
        assert (outcome.status, outcome.out) == (1, "")
        assert f"error: cannot write to {folder}: No space left on device. " in outcome.err
        assert untimed(othello(*command, folder).json_lines[0]) == whole
        assert moves(folder) == moves(tmp_path / "whole")
        assert sorted(os.listdir(folder)) == sorted(os.listdir(tmp_path / "whole"))  # noqa: PTH208
    assert room == 9  # the manifest, three pairs, and five files of results


def test_it_says_when_it_resumes_and_when_nothing_is_left_to_play(othello, tmp_path, monkeypatch):
    command = ["evaluate", *SMALL.agents, "--games", 2, "--out", tmp_path]
    append = TournamentFolder.append

    def append_and_interrupt(folder, leg):
        append(folder, leg)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(TournamentFolder, "append", append_and_interrupt)
        stopped = othello(*command)
    assert stopped.status == 130
    assert "The same command resumes" in stopped.err
    assert "Resuming after 4 games" in othello(*command).err
    assert "already holds every game" in othello(*command).err


def test_other_parameters_and_other_folders_are_refused(tmp_path):
    table, out = tmp_path / "table.txt", tmp_path / "out"
    table.write_text("1 1 1 1 1 1 1 1\n" * 8)
    agents = [f"weights:{table}", "random"]
    run_tournament(Tournament(agents, games=2), out=out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    with pytest.raises(InputError, match="seed was 0 and is now 1"):
        run_tournament(Tournament(agents, games=2, seed=1), out=out)
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    with pytest.raises(InputError, match="holds other files"):
        run_tournament(SMALL, out=tmp_path)


@pytest.mark.parametrize("lines", [12, 8, 5])
@pytest.mark.parametrize("edit", ["2 1 1 1\n" * 4, "no longer a table", None])
def test_a_folder_whose_agent_has_changed_reports_and_takes_no_more(othello, tmp_path, lines, edit):
    table, games = tmp_path / "table.txt", tmp_path / "out" / "games.jsonl"
    table.write_text(first := "1 1 1 1\n" * 4)
    command = ["evaluate", f"t=weights:{table}", "random", "greedy", "--games", 2, "--size", 4]
    command += ["--anchor", "greedy", "--out", games.parent]
    whole = untimed(othello(*command, "--json").json_lines[0])
    saved = games.read_text().splitlines(keepends=True)
    games.write_text("".join(saved[:lines]))
    table.unlink() if edit is None else table.write_text(edit)

    outcome = othello(*command, "--json")
    (results,) = outcome.json_lines
    assert outcome.status == (0 if lines == 12 else 2)
    assert outcome.err.count("the file of t changed after these games were played") == 1
    assert results["matches"] == whole["matches"][: lines // 4]
    assert (results["settings"]["changed"], results["settings"]["finished"]) == (
        "the file of t",
        lines == 12,
    )
    assert games.read_text() == "".join(saved[: lines // 2 * 2])
    assert "played before the file of t changed" in othello(*command).out
    assert "earlier version" in (games.parent / "report.html").read_text()

    table.write_text(first)
    assert untimed(othello(*command, "--json").json_lines[0]) == whole


def test_an_nboard_engine_that_was_given_no_depth_resumes_at_8(tmp_path):
    spec, out = mock_spec("nboard", tmp_path).removeprefix("mock="), tmp_path / "out"
    whole = run_tournament(Tournament([spec, "random"], games=2), out=out, workers=1)
    for name, kept in (("tournament.json", None), ("games.jsonl", 2)):
        lines = (out / name).read_text().replace("depth=8:", "").splitlines(keepends=True)
        (out / name).write_text("".join(lines[:kept]))
    for other, cause in (("", "write nboard:depth=N"), ("depth=9:", "other parameters")):
        with pytest.raises(InputError, match=cause):
            run_tournament(
                Tournament([spec.replace("depth=8:", other), "random"], games=2), out=out
            )
    resumed = run_tournament(Tournament([spec, "random"], games=2), out=out, workers=1)
    assert resumed.matches[0].mean_margin == whole.matches[0].mean_margin


def resume_sample(folder, edit=lambda content: content):
    shutil.copytree(SAMPLE, folder, dirs_exist_ok=True)
    (folder / "games.jsonl").write_bytes(edit((folder / "games.jsonl").read_bytes()))
    return run_tournament(Tournament(["greedy", "random"], games=3, openings="none"), out=folder)


def test_a_folder_of_version_1_resumes(tmp_path):
    assert resume_sample(tmp_path).matches[0].games == 6
    assert len(saved_games(SAMPLE)) == 4
    assert saved_games(tmp_path)[:4] == saved_games(SAMPLE)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"Round": "2"', b'"Round": "1"', "line 3: this is not the next game"),
        (b'"Result": "', b'"Result": "1', "line 1: the moves do not lead"),
        (b'"Seconds": "', b'"Seconds": "x', "line 1: the tags"),
        (b"{", b"", "line 1: expected one JSON object"),
    ],
)
def test_a_damaged_game_is_named_and_nothing_is_cut(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=cause):
        resume_sample(tmp_path, lambda content: content.replace(old, new, 1))
    assert (tmp_path / "games.jsonl").read_bytes().count(b"\n") == 4
