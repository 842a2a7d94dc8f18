import shlex

import pytest

from agents import Tournament, run_tournament
from othello_env import PASS, Game, move_text
from othello_env.formats.ggf import write_game
from solvers import solve
from tests import oracle
from tests.agents.helpers import saved_games
from tests.support import COMMAND, ROOT

WIPEOUT = "d3 c3 b3 d2 e1 d6 d7 e3 f4".split()  # noqa: SIM905
WITH_PASS = Game.from_moves("d3 c3 b3 b2 f5 a3 a1 c1 e3".split())  # noqa: SIM905


def plays(game, passes):
    colours = ["black", "W"] * 64
    return [
        f"play {c} {move_text(m)}"
        for c, m in zip(colours, game.moves, strict=False)
        if passes or m != PASS
    ]


@pytest.fixture
def gtp(othello):
    def session(*lines):
        outcome = othello("engine", "greedy", "--protocol", "gtp", stdin="\r\n".join(lines))
        assert outcome.status == 0
        return [reply.strip() for reply in outcome.out.split("\n\n")[:-1]]

    return session


def test_gtp_framing_and_errors(gtp):
    assert gtp(
        "7 protocol_version # note", "", "known_command\tplay", "3 frob", "boardsize 10", "play b",
        "undo", "final_score", "x" * 200_000, "quit", "name",
    ) == [
        "=7 2", "= true", "?3 unknown command", "? unacceptable size", "? syntax error",
        "? cannot undo", "? cannot score", "? unknown command", "=",
    ]  # fmt: skip


def test_gtp_refuses_illegal_moves_and_keeps_its_board(gtp):
    bad = ["play w f5", "play b a1", "play b pass", "play b i9", "genmove w"]
    before, *refusals, _, _, after = gtp("showboard", *bad, "genmove b", "undo", "showboard")
    assert set(refusals) == {"? illegal move"}
    assert before == after


def test_gtp_takes_a_forced_pass_sent_or_not(gtp):
    assert WITH_PASS.moves[-2] == PASS
    sent, implied = (gtp(*plays(WITH_PASS, passes), "showboard") for passes in (True, False))
    assert set(sent[:-1]) == set(implied[:-1]) == {"="}
    assert sent[-1] == implied[-1]
    assert gtp(*plays(WITH_PASS, True)[:-2], "genmove b")[-1] == "= pass"


def test_gtp_gives_the_empty_squares_to_the_winner(gtp):
    replies = gtp(*plays(Game.from_moves(WIPEOUT), True), "genmove w", "final_score")
    assert replies[-2:] == ["= pass", "= B+64"]


def test_nboard_session(othello):
    position = oracle.random_position(3, 9)
    best = solve(position)
    lines = [
        "nboard 2", "set depth 3", "frob", f"set game {write_game(Game(position, ()))}", "hint 2",
        "go", "go", f"move {move_text(best.move).upper()}/1.5/0.1", "analyze", "move d4", "go",
        "ping 4", "learn",
    ]  # fmt: skip
    outcome = othello("engine", "me=greedy:exact=9", "--protocol", "nboard", stdin="\n".join(lines))
    name, _, hint, _, _, go, again, *analysis, refusal, no_move, pong, learned = (
        outcome.out.splitlines()
    )
    assert (name, pong, learned) == ("set myname me", "pong 4", "learned")
    assert hint.split()[2:] == [f"{best.score:.2f}", "0", "100%"]
    assert go[:6] == again[:6]
    assert -solve(position.play(go[4:6])).score == best.score
    for_black = best.score if position.black_to_move else -best.score
    assert analysis == [f"analysis {ply} {for_black:.2f}" for ply in (0, 1)]
    assert "d4 is illegal" in refusal
    assert no_move.startswith("status error")


def test_nboard_analysis_is_from_blacks_side(othello):
    commands = f"set game {write_game(Game.from_moves(WIPEOUT))}\nanalyze\n"
    lines = othello("engine", "greedy", "--protocol", "nboard", stdin=commands).out.splitlines()
    assert lines[-2:] == ["analysis 8 64.00", "analysis 9 64.00"]


def test_nboard_depth_reaches_a_search_that_has_none(othello):
    positions = [oracle.random_position(seed, 40) for seed in range(12)]
    asks = "".join(f"set game {write_game(Game(each, ()))}\ngo\n" for each in positions)

    def moves(spec, depth):
        out = othello(
            "engine", spec, "--protocol", "nboard", stdin=f"set depth {depth}\n{asks}"
        ).out
        return [line[4:6] for line in out.splitlines()[1:]]

    assert moves("search", 1) == moves("search:depth=1", 4) != moves("search", 4)


@pytest.mark.parametrize("protocol", ["gtp", "nboard"])
def test_our_client_and_our_server_play_each_other(tmp_path, monkeypatch, protocol):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (tmp_path / "bot.py").write_text(
        "def last(p):\n    print('= a1')\n    return p.legal_moves()[-1]"
    )
    spec = f"python:{tmp_path / 'bot.py'}:last"
    served = f"{protocol}:{shlex.join([*COMMAND, 'engine', spec, '--protocol', protocol])}"
    games = []
    for name, player in enumerate([served, lambda position: position.legal_moves()[-1]]):
        run_tournament(Tournament({"a": player, "b": "random"}, games=4), out=tmp_path / str(name))
        games.append([game.moves for game in saved_games(tmp_path / str(name))])
    assert games[0] == games[1]
