import base64
import gzip
import io
import json
import math
import re
import shutil
import socket
import sys
import threading
import webbrowser
from contextlib import ExitStack, redirect_stderr
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pytest

from agents import make_agent
from agents.agent import Agent
from agents.networks.architecture import Network
from othello_cli.web import files, jobs, server
from othello_cli.web.questions import QUESTIONS
from othello_env import Game, Position, PositionBatch, move_text, read_games
from othello_env.formats.writer import FORMATS, game_text
from solvers import solve
from tests.othello_cli.web.serving import TOKEN, running_jobs, serving, upload
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import random_game, wait_until
from tests.support import ROOT, outside_data

GAME = random_game(0)
MIDDLE, LATE = (str(GAME.positions()[ply]) for ply in (20, -11))
SHIPPED = ROOT / "agents" / "networks" / "shipped"
ENDLESS = json.dumps({"position": MIDDLE, "seconds": 60})


@pytest.fixture(scope="module")
def client():
    with serving("mine=evaluation1") as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),  # a forwarded port
        ({"Host": "elsewhere.example:{port}"}, 400),
        ({"Host": "elsewhere.example:{port}", "Origin": "http://elsewhere.example:{port}"}, 400),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:{port}0"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_another_host_or_origin_is_refused(client, headers, status):
    headers = {name: value.format(port=client.port) for name, value in headers.items()}
    assert client.send("POST", "/api/show", '{"game": {}}', **headers)[0] == status


@pytest.mark.parametrize("name", QUESTIONS)
def test_nothing_is_answered_without_the_token(client, name):
    for given in ("", "Bearer ", "Bearer None", f"Bearer {TOKEN[:-1]}", "Bearer \xe9"):
        assert client.send("POST", f"/api/{name}", "{}", Authorization=given)[0] == 403


def test_what_needs_no_token_tells_nothing_of_this_user(client):
    with client.response("GET", "/", Authorization="") as response:
        page = response.read().decode()
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    assert "mine" not in page
    assert TOKEN not in page
    for path in ("/../server.py", "/%2e%2e/server.py", "/api/nothing"):
        assert client.send("GET", path)[0] == 404


def test_the_token_on_a_browsers_command_line_works_once(client, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.append(url) or True)
    client.server.open_browser("#moves=f5")
    link = urlsplit(opened[0])
    assert (TOKEN in opened[0], link.fragment) == (False, "moves=f5")
    once = {"Authorization": f"Bearer {link.query.removeprefix('token=')}"}
    assert TOKEN in client.send("POST", "/api/connect", "{}", **once)[1]
    assert client.send("POST", "/api/connect", "{}", **once)[0] == 403


def test_idle_connections_do_not_lock_the_owner_out(client):
    with ExitStack() as idle:
        for _ in range(200):
            idle.enter_context(socket.create_connection(("127.0.0.1", client.port)))
        assert client.result("show", game={})["moves"] == []


def test_an_unexpected_errors_text_stays_in_the_terminal(client, monkeypatch):
    def fail(*_):
        raise ValueError("Bearer sk-secret")

    monkeypatch.setattr(Agent, "choose", fail)
    wait_until(lambda: not running_jobs())
    with redirect_stderr(io.StringIO()) as terminal:
        error = client.error("reply", game={}, agent="random")
    assert ("ValueError" in error, "sk-secret" in error) == (True, False)
    assert "sk-secret" in terminal.getvalue()


def test_a_request_names_no_spec_and_no_path(client, tmp_path):
    module, games = tmp_path / "player.py", tmp_path / "games.txt"
    module.write_text(f"open({str(tmp_path / 'imported')!r}, 'w').close()\nact = min\n")
    games.write_text("f5d6\n")
    for spec in (f"python:{module}:act", "search:depth=30", "mine=random", f"weights:{games}"):
        assert "unknown agent" in client.error("reply", game={}, agent=spec)
        assert "unknown agent" in client.error("network", position=LATE, agent=spec)
    assert not (tmp_path / "imported").exists()
    for text in (str(games), "-"):
        assert client.error("open", **upload(text, name=str(games)))


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_malformed_request_is_told_so(client, name):
    for body in (b"", b"[]", b'{"path": "x"}', b'{"game": "\xff"}'):
        status, text = client.send("POST", f"/api/{name}", body)
        assert (status, "malformed" in text) == (400, True)


@pytest.mark.parametrize(
    ("name", "question", "cause"),
    [
        ("show", {"game": {"transcript": "f5f5"}}, "move 2: f5 is illegal: the square is taken"),
        ("show", {"game": {"size": 6, "transcript": "h8"}}, "not a move on 6x6"),
        ("show", {"game": {"size": 5}}, "size must be 4, 6 or 8"),
        ("reply", {"game": {"size": 4}, "agent": "ppo"}, "4x4"),
        ("reply", {"game": {"transcript": GAME.transcript}, "agent": "random"}, "game is over"),
        ("network", {"position": LATE, "agent": "greedy"}, "greedy is not a network"),
        ("save", {"game": {}, "format": "doc"}, "unknown format"),
        ("open", upload("f5d6c3a1"), "games, line 1: move 4: a1 is illegal"),
        ("open", upload("e4e3d2a1", size=6), "move 4: a1 is illegal"),
        ("open", upload("d3d4"), "move 2: d4 is illegal"),
        ("open", upload("d3c3", size=4), "choosing 8x8 reads 8x8"),
        ("open", upload("f5", encoding="klingon"), "klingon"),
        ("open", upload(""), "holds no game"),
    ],
)
def test_bad_input_is_given_its_cause(client, name, question, cause):
    assert cause in client.error(name, **question)


def test_a_forced_pass_is_made(client):
    shown = client.result("show", game={"transcript": BEFORE_PASS})
    assert shown["moves"][-2:] == [BEFORE_PASS[-2:], "pass"]
    assert shown["boards"][-1] == str(game_of(BEFORE_PASS).final.play("pass"))


def test_every_agent_on_offer_moves_on_its_boards(client):
    setup = client.result("connect")
    assert setup["opponent"] == "mine"
    for agent in setup["agents"]:
        for size in agent["sizes"]:
            late = Position.initial(size)
            while late.empties > 6:
                late = late.play(late.legal_moves()[-1])
            shown = client.result("reply", game={"start": str(late)}, agent=agent["label"])
            assert shown["moves"][-1] == "pass" or shown["moves"][-1] in shown["legal"][-2]
            if agent["network"]:
                view = client.result(
                    "network", position=str(late), agent=agent["label"], simulations=2
                )
                assert (len(view["policy"]), sum(view["visits"].values())) == (
                    len(late.legal_moves()),
                    2,
                )


def test_under_a_seed_a_move_depends_on_its_own_game_alone(client):
    games = [{"transcript": GAME.transcript[: 2 * plies]} for plies in range(10, 20)]

    def replies(order):
        return [client.result("reply", game=game, agent="random")["transcript"] for game in order]

    assert replies(games) == replies(games[::-1])[::-1]


def test_scores_deepen_and_end_in_a_proof(client):
    with client.response("POST", "/api/scores", ENDLESS) as response:
        results = (line["result"] for line in map(json.loads, response) if "result" in line)
        first, second = next(results), next(results)
    assert first["depth"] < second["depth"]
    assert not second["exact"]
    last = client.result("scores", position=LATE, seconds=60)
    truth = solve(LATE, all_moves=True).moves
    assert last["exact"]
    assert last["moves"] == {move_text(action): score for action, score in truth.items()}


def test_jobs_are_limited_and_end_with_their_requests(client, monkeypatch):
    wait_until(lambda: not running_jobs())
    monkeypatch.setattr(jobs, "MAX_JOBS", 2)
    with ExitStack() as requests:
        for _ in range(2):
            requests.enter_context(client.response("POST", "/api/scores", ENDLESS)).readline()
        assert "limit of 2 jobs" in client.error("show", game={})
    wait_until(lambda: not running_jobs(), seconds=30)
    assert client.result("show", game={})["moves"] == []


def test_a_review_ends_with_its_request(client, monkeypatch):
    reported = []
    monkeypatch.setattr(jobs.Job, "__init__", spying_on(reported))
    question = json.dumps({"game": {"transcript": GAME.transcript[:80]}, "deep": True})
    with client.response("POST", "/api/review", question) as response:
        response.readline()
    wait_until(lambda: not running_jobs())
    assert len(reported) < 40
    assert client.result("review", game={}) == []


def spying_on(sent, begin=jobs.Job.__init__):
    return lambda job, send: begin(job, lambda result: (sent.append(result), send(result)))


def test_a_review_counts_its_moves_and_gives_them_in_order(client):
    start = GAME.positions()[-9]
    ending = Game.from_moves(GAME.moves[-8:], start)
    lines = client.lines("review", game={"start": str(start), "transcript": ending.transcript})
    *counts, rows = [line["result"] for line in lines if "result" in line]
    assert counts == [row["ply"] for row in rows] == list(range(1, 9))


def test_the_time_limit_stops_a_move_and_only_shortens_an_analysis(client):
    too_long = json.dumps({"position": MIDDLE, "seconds": 61})
    assert client.send("POST", "/api/scores", too_long)[0] == 400
    with serving("search:depth=60", seconds=0.2) as hasty:
        game = {"transcript": "f5"}
        assert "limit of 0.2 s" in hasty.error("reply", game=game, agent="search:depth=60")
        wait_until(lambda: not running_jobs())
        assert hasty.result("scores", position=MIDDLE, seconds=60)["moves"]
        assert len(hasty.result("review", game={"transcript": "f5d6c3"}, deep=True)) == 3
        assert re.findall(r">([\d.]+) s<", hasty.send("GET", "/")[1]) == ["0.2"]


def test_stopping_the_server_ends_its_searches():
    with ExitStack() as requests, serving() as other:
        requests.enter_context(other.response("POST", "/api/scores", ENDLESS)).readline()
    wait_until(lambda: not running_jobs(), seconds=30)  # the search was given 60


BOT = """
import pathlib, time
def act(position):
    assert position.empties > 11, "too late"
    pathlib.Path(__file__).with_name("asked").touch()
    while pathlib.Path(__file__).with_name("hold").exists():
        time.sleep(0.01)
    return position.legal_moves()[{}]
"""


def test_a_python_player_stays_as_loaded_until_it_is_reloaded(tmp_path, monkeypatch):
    def move():
        return other.result("reply", game={}, agent="bot")["transcript"]

    (bot := tmp_path / "bot.py").write_text(BOT.format(0))
    with serving(f"bot=python:{bot}:act") as other:
        bot.write_text(BOT.format(-1))
        (tmp_path / "hold").touch()
        with other.response("POST", "/api/reply", '{"game": {}, "agent": "bot"}'):
            wait_until((tmp_path / "asked").exists)
        wait_until(lambda: not running_jobs())  # the page has left that move
        (tmp_path / "hold").unlink()
        assert move() == "d3"
        other.result("connect", reload=True)
        assert move() == "e6"

        # A failure ends its process. The next start is made off the move's clock.
        assert "too late" in other.error("reply", game={"start": LATE}, agent="bot")
        events, timed, prepare = [], jobs.Job.timed, Agent.prepare
        monkeypatch.setattr(jobs.Job, "timed", lambda job: events.append("clock") or timed(job))
        monkeypatch.setattr(Agent, "prepare", lambda *a: prepare(*a) or events.append("started"))
        assert (move(), events) == ("e6", ["started", "clock"])

        bot.write_text("def act(:")
        assert "SyntaxError" in other.error("connect", reload=True)
        assert move() == "e6"

        # Nor does a failure let an edit in.
        bot.write_text(BOT.format(0))
        assert "too late" in other.error("reply", game={"start": LATE}, agent="bot")
        assert "changed after it was loaded" in other.error("reply", game={}, agent="bot")


def test_a_model_stays_as_loaded_in_every_copy_until_it_is_reloaded(tmp_path, monkeypatch):
    def value():
        return other.result("network", position=MIDDLE, agent="mine")["value"]

    def evaluate_while_another_tab_asks(agent, positions, evaluate=Agent.evaluate):
        if threading.current_thread().name == "othello-web" and not values:
            values.append(None)
            values[0] = value()
        return evaluate(agent, positions)

    shutil.copytree(SHIPPED / "distilled", tmp_path, dirs_exist_ok=True)
    with serving(f"mine=model:{tmp_path}") as other:
        first, values = value(), []
        shutil.copytree(SHIPPED / "ppo", tmp_path, dirs_exist_ok=True)
        monkeypatch.setattr(Agent, "evaluate", evaluate_while_another_tab_asks)
        assert [value(), *values] == [first, first]
        other.result("connect", reload=True)
        assert value() == other.result("network", position=MIDDLE, agent="ppo")["value"] != first


NETWORKS = """
import numpy as np
def leaning(observations, masks):
    return np.tile(np.arange(65) / 10, (len(masks), 1)), np.full(len(masks), 0.25)
def policy_only(observations, masks):
    return np.zeros(masks.shape)
"""


def test_a_users_function_is_viewed_as_any_network(tmp_path):
    (module := tmp_path / "nets.py").write_text(NETWORKS)
    names = ("leaning", "policy_only")
    start = {"position": str(Position.initial()), "simulations": 8}
    with serving(*(f"{name}=network:{module}:{name}" for name in names)) as other:
        assert all(agent["network"] for agent in other.result("connect")["agents"][:2])
        view = other.result("network", agent="leaning", **start)
        assert view["policy"]["e6"] / view["policy"]["d3"] == pytest.approx(math.exp(2.5), 1e-4)
        assert (view["value"], view["in_discs"], sum(view["visits"].values())) == (0.25, False, 8)
        view = other.result("network", agent="policy_only", **start)
        assert (set(view["policy"].values()), view["value"]) == ({0.25}, None)


def test_a_network_that_has_diverged_is_named(client, monkeypatch):
    answer = np.full((1, 65), np.nan, np.float32), np.zeros(1, np.float32)
    monkeypatch.setattr(Network, "evaluate", lambda *_: answer)
    assert "NaN" in client.error("network", position=LATE, agent="ppo")


def test_a_networks_view_is_that_of_its_player(client):
    view = client.result("network", position=MIDDLE, agent="distilled", simulations=16)
    agent = make_agent("distilled")
    assert max(view["policy"], key=view["policy"].get) == move_text(agent.act(MIDDLE))
    assert sum(view["policy"].values()) == pytest.approx(1)
    assert view["value"] == pytest.approx(64 * agent.evaluate(PositionBatch([MIDDLE]))[1][0])
    assert sum(view["visits"].values()) == 16
    assert view["search_move"] == move_text(make_agent("distilled:simulations=16").act(MIDDLE))


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "obf"])
@pytest.mark.parametrize(("size", "moves"), [(8, "f5d6c3"), (6, "e4e3d2"), (4, "d3d2")])
def test_what_is_saved_opens_again(client, format, size, moves):
    text = client.result("save", game={"size": size, "transcript": moves}, format=format)
    board = size if format == "transcript" else 8  # the others state their own
    (game,) = client.result("open", **upload(text, size=board))["games"]
    assert (game["size"], game["start"], game["transcript"]) == (size, "", moves)


def test_bad_records_are_named_and_the_rest_are_listed(client, monkeypatch):
    monkeypatch.setattr(files, "MAX_GAMES", 2)
    found = client.result("open", **upload(gzip.compress(b"f5d6\nf5a1\nf5f6\nf5f4\n")))
    assert [game["transcript"] for game in found["games"]] == ["f5d6", "f5f6"]
    assert "line 2: move 2: a1 is illegal" in found["notes"][0]
    assert "first 2 games" in found["notes"][-1]


def test_uploads_are_limited_packed_and_unpacked(client):
    games = (b"f5d6  " + b"n" * 2**16 + b"\n") * 2**8
    assert "16 MB" in client.error("open", **upload(gzip.compress(games, 1)))
    assert client.send("POST", "/api/open", b" " * (24 * 2**20 + 1))[0] == 413


def test_half_a_character_in_a_name_can_still_be_saved(client):
    line = game_text(Game.from_moves(["f5"], tags={"Black": "a_b"}), "jsonl").replace(
        "_", "\\ud800"
    )
    (game,) = client.result("open", **upload(line))["games"]
    del game["ending"]
    assert '[Black "a?b"]' in client.result("save", game=game, format="pgn")


def test_wthor_takes_its_names_from_the_files_sent_with_it(client):
    path = outside_data("wthor/WTH_1977.wtb")
    names = {"jou": base64.b64encode(path.with_name("WTHOR.JOU").read_bytes()).decode()}
    found = client.result("open", **upload(path.read_bytes(), beside=names))["games"]
    assert [game["tags"]["Black"] for game in found] == [g.tags["Black"] for g in read_games(path)]


@pytest.fixture
def printed_link(othello, monkeypatch, tmp_path):
    """Run the command as far as its link."""
    monkeypatch.setattr(server.Server, "run_until_stopped", lambda _: None)
    monkeypatch.setattr(server.platformdirs, "user_state_path", lambda *_: tmp_path / "state")

    def run(*arguments):
        outcome = othello("serve", *arguments, "--no-browser", "--json")
        return urlsplit(outcome.json_lines[0]["url"])

    return run


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes of files")
def test_the_token_is_private_and_survives_a_restart(printed_link, tmp_path):
    first, file = printed_link("--port", 0).query, tmp_path / "state" / "serve-token"
    assert first == f"token={file.read_text()}" == printed_link("--port", 0).query
    assert file.stat().st_mode & 0o777 == 0o600
    for spoil in (lambda: file.chmod(0o644), lambda: file.write_text("")):
        spoil()
        assert first != (first := printed_link("--port", 0).query)
        assert (len(first), file.stat().st_mode & 0o777) == (54, 0o600)


def test_it_starts_on_another_port_when_the_default_is_taken(printed_link, client, monkeypatch):
    monkeypatch.setattr(server, "USUAL_PORT", client.port)
    assert printed_link().port != client.port
    monkeypatch.undo()
    monkeypatch.setattr(server, "USUAL_PORT", client.port)
    with serving(port=None) as other:
        assert other.port != client.port
        assert other.result("reply", game={}, agent="greedy")["moves"]


@pytest.mark.parametrize(
    ("arguments", "fields"),
    [
        (["--size", 4, "--open", "d3d4"], {"size": "4", "moves": "d3d4", "mode": "review"}),
        (["perfect", "--open", "e4e3"], {"size": "6", "moves": "e4e3", "mode": "review"}),
        (["--open", LATE], {"size": "8", "start": LATE, "mode": "analyse"}),
    ],
)
def test_the_link_opens_the_game_that_is_named(printed_link, arguments, fields):
    assert dict(parse_qsl(printed_link(*arguments, "--port", 0).fragment)) == fields


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serch"], "Did you mean 'search'"),
        (["model:nowhere"], "nowhere"),
        (["a=random", "a=greedy"], "two agents are named 'a'"),
        (["ppo", "--size", "4"], "4x4"),
        (["--size", "5"], "size must be"),
        (["--open", "d3d4"], "--size 4 reads them"),
        (["--time-limit", "nan"], "--time-limit must be"),
    ],
)
def test_the_command_refuses_before_it_serves(othello, arguments, cause):
    outcome = othello("serve", *arguments, "--port", 0, "--no-browser")
    assert (outcome.status, outcome.out, cause in outcome.err) == (2, "", True)


def test_a_port_in_use_is_named(othello, client):
    assert f"port {client.port}: it is in use" in othello("serve", "--port", client.port).err
