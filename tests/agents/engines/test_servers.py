import shlex

import pytest

from agents import Tournament, run_tournament
from othello_env import PASS, Game, Position, move_text
from othello_env.formats.ggf import write_game
from solvers import estimate, solve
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


def test_gtp_plays_on_the_sizes_of_its_agent(othello, gtp):
    replies = gtp(
        "boardsize 4",
        "play b d3",
        "play w e6",
        "boardsize 6",
        "clear_board",
        "play b e4",
        "boardsize 5",
    )
    assert replies == ["=", "=", "? illegal move", "=", "=", "=", "? unacceptable size"]
    lines = ["boardsize 8", *["genmove b", "genmove w"] * 8, "final_score"]
    replies = othello("engine", "perfect", "--size", 4, stdin="\n".join(lines)).out.split("\n\n")
    assert (replies[0], replies[-2]) == ("? unacceptable size", "= W+10")


@pytest.fixture
def nboard(othello):
    def session(spec, position, *lines):
        lines = [f"set game {write_game(Game(position, ()))}", *lines]
        outcome = othello("engine", spec, "--protocol", "nboard", stdin="\n".join(lines))
        assert outcome.status == 0
        return [line.split() for line in outcome.out.splitlines() if not line.startswith("set")]

    return session


@pytest.mark.parametrize(("size", "depth", "count"), [(8, 11, 1), (8, 3, 60), (6, 3, 2)])
def test_a_hint_is_an_estimate_of_the_depth_that_was_set(nboard, size, depth, count):
    position = oracle.random_position(1, 7 * size - 16, size)
    found = estimate(position, depth, all_moves=count > 1)
    scores = list((found.moves or {found.move: found.score}).items())[:count]
    hints = nboard("random", position, f"set depth {depth}", f"hint {count}")[-1 - len(scores) : -1]
    assert [(line[1][:2].lower(), float(line[2]), line[4]) for line in hints] == [
        (move_text(move, size), pytest.approx(score, abs=0.006), str(depth))
        for move, score in scores
    ]
    assert hints[0][1].lower() == "".join(move_text(move, size) for move in found.pv)


def test_a_move_carries_the_score_of_its_search(nboard):
    position = oracle.random_position(1, 40)
    ((_, answer),) = nboard("search", position, "set depth 5", "go")
    found, (move, score, _) = estimate(position, 5), answer.lower().split("/")
    assert (move, float(score)) == (move_text(found.move), pytest.approx(found.score, abs=0.006))


def test_a_ping_ends_searches_that_would_take_years_and_no_later_one(nboard):
    position = oracle.random_position(1, 50)
    *hints, _, go, pong, hint, _ = nboard(
        "search",
        position,
        "set depth 60",
        "hint 3",
        "go",
        "analyze",
        "ping 7",
        "set depth 8",
        "hint 1",
    )
    assert 0 < int(hints[-1][4]) < 60
    assert position.play(go[1][:2])
    assert (pong, hint[4]) == (["pong", "7"], "8")


def test_quit_ends_a_search_that_would_take_years(nboard):
    position = oracle.random_position(1, 50)
    ((_, answer),) = nboard("search", position, "set depth 60", "go", "quit", "ping 1")
    assert position.play(answer[:2])


def test_nboard_hints_a_forced_pass_and_refuses_a_board_that_the_agent_lacks(nboard):
    hint, _ = nboard("random", Position.parse("OX" + "-" * 14 + " X"), "hint 2")
    assert hint == ["search", "PAC1", "-16.00", "0", "100%"]
    assert nboard("random", Game.from_moves(WIPEOUT).final, "hint 2") == [["status"]]
    refusal, _ = nboard("p=perfect", Position.initial(), "go")
    assert " ".join(refusal) == "status error: p plays on 4x4 and 6x6, but the board is 8x8"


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
    assert (name, pong) == ("set myname me", "pong 4")
    assert learned == "status This engine keeps no book of yours, so the game was not stored"
    assert hint.split()[2:] == [f"{best.score:.2f}", "0", "100%"]
    assert go[:6] == again[:6]
    assert go.split("/")[1] == f"{best.score:.2f}"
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
@pytest.mark.parametrize("terms", [{}, {"size": 6, "clock": "600+0.5", "openings": "none"}])
def test_our_client_and_our_server_play_each_other(tmp_path, monkeypatch, protocol, terms):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    (tmp_path / "bot.py").write_text(
        "def last(p):\n    print('= a1')\n    return p.legal_moves()[-1]"
    )
    spec = f"python:{tmp_path / 'bot.py'}:last"
    kind = {"gtp": "gtp", "nboard": "nboard:depth=1"}[protocol]
    served = f"{kind}:{shlex.join([*COMMAND, 'engine', spec, '--protocol', protocol])}"
    games = []
    for name, player in enumerate([served, lambda position: position.legal_moves()[-1]]):
        run_tournament(
            Tournament({"a": player, "b": "random"}, games=4, **terms), out=tmp_path / str(name)
        )
        games.append([game.moves for game in saved_games(tmp_path / str(name))])
    assert games[0] == games[1]
