import itertools
import sys
import threading

import numpy as np
import pytest

from agents import Sprt, Tournament, run_tournament
from agents.arena.openings import BALANCED_FILES
from agents.spec import Spec
from othello_env import InputError, read_games
from othello_env.errors import RunError
from othello_env.play.players import RandomPlayer
from solvers import estimate_batch, solve
from tests import oracle
from tests.agents.helpers import first_move, saved_games, untimed
from tests.stored import wait_until
from tests.support import outside_data, run_python

# Percent in a million games, by another program: Black, White, draws, ended early, wipe-outs.
MEASURED = {
    "12": (79.50, 18.42, 2.08, 37.34, 34.65),
    "21": (29.66, 67.17, 3.18, 8.62, 5.44),
    "13": (54.64, 42.34, 3.02, 4.51, 0.19),
    "31": (40.21, 56.63, 3.16, 4.99, 0.25),
    "23": (33.46, 63.54, 3.00, 3.65, 1.49),
    "32": (64.09, 32.79, 3.12, 6.35, 3.47),
}


def play(agents, out=None, **settings):
    return run_tournament(Tournament(agents, **settings), out=out)


def test_the_study_is_reproduced(othello):
    outcome = othello("evaluate", "--games", 20_000, "--json")
    (results,) = outcome.json_lines
    keys = ("black_wins", "white_wins", "draws", "ended_early", "wipeouts")
    rates = {
        each["black"][-1] + each["white"][-1]: [each[key] / 200 for key in keys]
        for each in results["pairings"]
    }
    assert rates == {pair: pytest.approx(known, abs=1.5) for pair, known in MEASURED.items()}
    assert [each["agent"][-1] for each in results["standings"]] == ["1", "3", "2"]
    assert not results["warnings"]


def test_the_study_prints_its_table_without_loading_the_solver():
    run = run_python(
        "-c",
        "import atexit, runpy, sys\n"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
        "sys.argv[1:] = ['--games', '100']\n"
        "runpy.run_module('evaluate', run_name='__main__')",
        PYTHONIOENCODING="ascii",
    )
    assert run.returncode == 0
    assert "study 77% 19% 4% 11%" in " ".join(run.stdout.replace("|", " ").split())
    assert "Ranking: evaluation1 >" in run.stdout
    assert "agents.arena.tournament" in run.stderr
    assert not any(
        name in run.stderr for name in ("solvers.endgame", "solvers.midgame.search", "torch")
    )


def test_games_depend_on_the_seed_and_not_on_workers_or_batches(monkeypatch):
    agents = ["evaluation1:epsilon=0.1", "mcts:playouts=5", "random:exact=4"]
    first = untimed(run_tournament(Tournament(agents, games=14), workers=1))
    assert first["pairings"] != untimed(play(agents, games=14, seed=1))["pairings"]
    monkeypatch.setattr(Spec, "batch_size", 3)
    assert first == untimed(run_tournament(Tournament(agents, games=14), workers=3))


def test_each_opening_is_played_with_both_colours(tmp_path):
    results = play(["random", "random"], tmp_path, games=30)
    games = saved_games(tmp_path)
    openings = [game.transcript[:16] for game in games]
    assert openings[::2] == openings[1::2]
    assert len(set(openings) & set(BALANCED_FILES[8].read_text().split())) == 30
    assert [game.tags["Black"] for game in games] == ["random", "random #2"] * 30
    assert not results.warnings


def test_the_shipped_openings_are_distinct_and_level():
    finals = [game.final for game in read_games(BALANCED_FILES[8])]
    assert len({position.canonical() for position in finals}) == len(finals) >= 4096
    assert {position.empties for position in finals} == {52}
    unchosen = [oracle.random_position(seed, 52) for seed in range(200)]
    ours, theirs = (
        np.abs(estimate_batch(each, 4, exact_at=0).scores).mean()
        for each in (finals[::20], unchosen)
    )
    assert ours < theirs / 2


def test_the_command_makes_balanced_openings(othello):
    lines = othello(
        "openings", "--count", 12, "--plies", 5, "--depth", 2, "--margin", 3
    ).out.split()
    finals = [next(read_games(line)).final for line in lines]
    assert len({position.canonical() for position in finals}) == 12
    assert np.abs(estimate_batch(finals, 2, exact_at=0).scores).max() <= 3
    assert "of the 3 positions" in othello("openings", "--plies", 2, "--depth", 1).err


def test_xot_files_are_openings():
    results = play(
        ["greedy", "random"], games=20, openings=outside_data("transcripts/xot-small.txt")
    )
    assert results.pairings[0].distinct_games == 20


def test_positions_are_openings_even_where_the_mover_must_pass(tmp_path):
    # Black must pass, and then White's only move wipes Black out.
    (tmp_path / "p.obf").write_text("OX" + "-" * 62 + " X;\n")
    pairing = play(["greedy", "random"], games=2, openings=tmp_path / "p.obf").pairings[0]
    assert (pairing.white_wins, pairing.wipeouts, pairing.mean_margin) == (2, 2, -64)
    with pytest.raises(InputError, match="GTP, which can begin only at the standard start"):
        play(["gtp:engine", "random"], openings=tmp_path / "p.obf")
    (tmp_path / "over.txt").write_text("f5\nd3c3b3d2e1d6d7e3f4\n")
    with pytest.raises(InputError, match="line 2: the game is over"):
        play(["greedy", "random"], openings=tmp_path / "over.txt")


def test_one_game_played_again_and_again_draws_a_warning():
    results = play({"a": first_move, "b": first_move}, games=10, openings="none")
    assert [each.distinct_games for each in results.pairings] == [1, 1]
    assert "only 1 of the 10 games" in results.warnings[0]


@pytest.mark.parametrize(
    ("settings", "pairs"),
    [
        ({}, "ab ac ad bc bd cd"),
        ({"gauntlet": True}, "ab ac ad"),
        ({"neighbors": 1, "anchor": "c"}, "ab bc cd"),
    ],
)
def test_who_meets_whom(settings, pairs):
    results = play(dict.fromkeys("abcd", "random"), games=3, **settings)
    assert [each.agent + each.opponent for each in results.matches] == pairs.split()
    elos = {each.agent: each.elo for each in results.standings}
    assert (elos["c"] if "anchor" in settings else sum(elos.values())) == pytest.approx(0, abs=1e-6)


def test_adjudication_gives_the_exact_score(tmp_path):
    results = play(["greedy", "random"], tmp_path, games=10, adjudicate=9)
    games = [game for game in saved_games(tmp_path) if game.tags["Termination"] == "adjudicated"]
    assert len(games) == sum(each.adjudicated for each in results.pairings) > 15
    assert sum(each.ended_early for each in results.pairings) == 20 - len(games)
    for game in games:
        final = game.final
        black, white = map(int, game.tags["Result"].split("-"))
        assert final.empties == 9
        assert solve(final).score == (black - white if final.black_to_move else white - black)


@pytest.mark.parametrize(
    ("agents", "accepted"), [(["evaluation1", "random"], "H1"), (["random", "evaluation1"], "H0")]
)
def test_an_sprt_stops_early_and_stays_stopped(tmp_path, agents, accepted):
    results = play(agents, tmp_path, sprt=Sprt(0, 30))
    assert results.sprt["accepted"] == accepted
    assert 2 * sum(results.sprt["pentanomial"]) == len(saved_games(tmp_path)) < 300
    assert untimed(play(agents, tmp_path, sprt=Sprt(0, 30))) == untimed(results)
    shorter = play(agents, sprt=Sprt(0, 30), games=results.pairings[0].games - 1)
    assert shorter.sprt["accepted"] is None


@pytest.mark.parametrize(("openings", "distinct"), [("balanced", 248), ("none", 1)])
def test_an_sprt_takes_no_repeated_round_for_evidence(othello, tmp_path, openings, distinct):
    command = ["evaluate", "search:depth=2,exact=0", "search:depth=2,exact=8", "--size", 6]
    command += ["--sprt", "0,1", "--openings", openings, "--json", "--games"]
    (once,) = othello(*command, distinct).json_lines
    (often,) = othello(*command, 5000, "--out", tmp_path).json_lines
    assert often["sprt"]["accepted"] is None
    assert "only repeated earlier ones" in often["sprt"]["reason"]
    assert often["sprt"] | {"reason": "the games ran out"} == once["sprt"]
    assert often["matches"][0]["games"] == 2 * (distinct + 20)
    for key in ("elo", "elo_low", "elo_high"):
        assert often["matches"][0][key] == pytest.approx(once["matches"][0][key])
    assert "already holds every game" in othello(*command, 5000, "--out", tmp_path).err
    assert "undecided: after" in (tmp_path / "report.html").read_text()


def test_an_sprt_goes_on_while_one_opening_gives_new_games():
    results = play(["evaluation1", "random"], openings="none", sprt=Sprt(0, 30))
    assert (results.sprt["accepted"], results.sprt["reason"]) == ("H1", None)


def test_a_running_sprt_shows_its_figures_in_place_of_a_bar(othello, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr(type(sys.stderr), "isatty", lambda _: True, raising=False)
    outcome = othello("evaluate", "evaluation1", "random", "--sprt", "0,30", "--json")
    (match,), test = (outcome.json_lines[0][key] for key in ("matches", "sprt"))
    assert f"{match['games']} games, score {match['score']:.1%}, +{match['elo']:.0f}" in outcome.err
    assert f"LLR {test['llr']:.2f}" in outcome.err
    assert "8,192" not in outcome.err


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        (lambda: 1 / 0, "raised ZeroDivisionError at test_tournament.py"),
        (lambda: sys.exit(3), "raised SystemExit"),
        (lambda: "d4", "made an illegal move"),
        (lambda: None, "made an illegal move: None is not a move"),
    ],
)
def test_a_function_that_fails_once_forfeits_once(fault, reason):
    calls = itertools.count()
    results = play(
        {"a": "random", "b": lambda p: fault() if next(calls) == 9 else first_move(p)}, games=3
    )
    (forfeit,) = results.forfeits
    assert forfeit.agent == "b"
    assert forfeit.reason.startswith(reason)
    assert {each.agent: each.forfeits for each in results.standings} == {"a": 0, "b": 1}
    assert "b forfeited 1 of its 6 games" in results.warnings[0]


def test_in_a_batch_only_the_games_at_fault_are_forfeited(tmp_path):
    class Policy:
        largest = 0

        def act_batch(self, observations, masks):
            self.largest = max(self.largest, len(masks))
            return np.where(masks[:, 63], 27, masks.argmax(axis=1))

    policy = Policy()
    play({"a": policy, "b": "random"}, tmp_path, games=12)
    lost = [game for game in saved_games(tmp_path) if game.tags["Termination"] == "forfeit"]
    assert 0 < len(lost) < 24
    assert all(63 in game.final.legal_moves() for game in lost)
    assert policy.largest == 12
    assert all("d4 is illegal" in game.tags["Reason"] for game in lost)


def test_ctrl_c_stops_a_function_that_never_returns():
    caller = threading.current_thread()

    def stuck(position):
        assert threading.current_thread() is caller
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play({"a": stuck, "b": "random"}, games=1)


def test_an_outage_stops_the_tournament_and_costs_no_game(tmp_path):
    server = {"answers": 100}

    class Remote(RandomPlayer):
        def choose(self, turns):
            if server["answers"] == 0:
                raise RunError("the server is down")
            server["answers"] -= 1
            return super().choose(turns)

    remote = Remote()
    tournament = Tournament({"a": remote, "b": "random", "c": "greedy"}, games=2)
    with pytest.raises(RunError, match="the server is down"):
        run_tournament(tournament, out=tmp_path, workers=1)
    assert [game.final.is_over for game in saved_games(tmp_path)] == [True] * 4
    server["answers"] = -1
    assert untimed(run_tournament(tournament, out=tmp_path)) == untimed(run_tournament(tournament))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("randon greedy", "Did you mean 'random'"),
        ("--games 0", "games must be a whole number from 1"),
        ("--games 1000000000000", "games must be"),
        ("--openings balansed", "Did you mean 'balanced'"),
        ("--openings no-such.txt", "no-such.txt"),
        ("--adjudicate 60", "adjudicate must be"),
        ("--move-limit nan", "positive number of seconds"),
        ("--clock 5+x", "clock must be"),
        ("--size 10", "size must be 4, 6 or 8"),
        ("--anchor greedy", "unknown anchor"),
        ("--neighbors 0", "neighbors must be"),
        ("--sprt 0,5", "compares two agents"),
        ("random greedy --sprt 5", "ELO0,ELO1"),
        ("random greedy --sprt 5,0", "the lower first"),
        ("random greedy --sprt 0,5,0,1", "alpha and beta"),
        ("random " * 65, "at most 64 agents"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(othello, tmp_path, arguments, cause):
    outcome = othello("evaluate", *arguments.split(), "--out", tmp_path / "out")
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err
    assert not (tmp_path / "out").exists()


def test_what_a_player_prints_stays_out_of_the_json(othello, tmp_path):
    (tmp_path / "loud.py").write_text(
        "def f(p):\n    print('hello')\n    return p.legal_moves()[0]"
    )
    outcome = othello(
        "evaluate", f"python:{tmp_path / 'loud.py'}:f", "random", "--games", 1, "--json"
    )
    assert len(outcome.json_lines) == 1
    assert "hello" in outcome.err


def test_a_stalled_player_is_named_once_and_still_waited_for(monkeypatch):
    monkeypatch.setattr("agents.arena.match.STALL_SECONDS", 0.01)
    notes = []

    def slow(position):
        wait_until(lambda: notes)
        return position.legal_moves()[0]

    results = run_tournament(Tournament({"slow": slow, "b": "random"}, games=1), note=notes.append)
    assert [note.partition(" for ")[0] for note in notes] == ["slow has not moved"]
    assert not results.forfeits


@pytest.mark.parametrize("indices", [(0, -1), (0, 0)])
def test_one_game_played_many_times_gives_no_confident_interval(indices):
    players = {n: lambda p, i=i: p.legal_moves()[i] for n, i in zip("ab", indices, strict=True)}
    results = play(players, games=50, openings="none")
    assert results.pairings[0].distinct_games == 1
    for each in (*results.matches, *results.standings):
        assert each.elo_low < -200 < 200 < each.elo_high
