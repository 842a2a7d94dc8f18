import base64
import gzip
import json
import re
import signal
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest

from agents import make_agent
from agents.networks.architecture import Network
from othello_cli.web import jobs, uploads
from othello_cli.web.questions import QUESTIONS
from othello_env import Game, Position, PositionBatch, move_text, read_games
from othello_env.formats.writer import FORMATS, game_text
from solvers import solve
from tests.othello_cli.web.serving import Client, running_jobs, serving, upload
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import random_game, wait_until
from tests.support import COMMAND, environment, outside_data

GAME = random_game(0)
MIDDLE, LATE = (str(GAME.positions()[ply]) for ply in (20, -11))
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
        ({"Host": "elsewhere.example:{port}"}, 403),
        ({"Host": "elsewhere.example:{port}", "Origin": "http://elsewhere.example:{port}"}, 403),
        ({"Host": "127.0.0.1"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:{port}0"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_another_host_or_origin_is_refused(client, headers, status):
    headers = {name: value.format(port=client.port) for name, value in headers.items()}
    assert client.send("GET", "/", **headers)[0] == status
    assert client.send("POST", "/api/show", '{"game": {}}', **headers)[0] == status


def test_a_form_cannot_ask_and_no_other_file_is_served(client):
    assert (
        client.send("POST", "/api/show", '{"game": {}}', **{"Content-Type": "text/plain"})[0] == 415
    )
    for path in ("/../app.py", "/%2e%2e/app.py", "/index.html", "/api/nothing"):
        assert client.send("GET", path)[0] == 404
    with client.response("GET", "/") as response:
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]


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
@pytest.mark.parametrize("body", [b"", b"[]", b'{"path": "x"}', b'{"game": "\xff"}'])
def test_a_malformed_request_is_told_so(client, name, body):
    status, text = client.send("POST", f"/api/{name}", body)
    assert (status, "malformed" in text) == (400, True)


@pytest.mark.parametrize(
    ("name", "question", "cause"),
    [
        ("show", {"game": {"transcript": "f5f5"}}, "move 2: f5 is illegal: the square is taken"),
        ("show", {"game": {"size": 6}, "move": "h8"}, "not a move on 6x6"),
        ("show", {"game": {"size": 5}}, "size must be 4, 6 or 8"),
        ("reply", {"game": {"size": 4}, "agent": "ppo"}, "4x4"),
        ("reply", {"game": {"transcript": GAME.transcript}, "agent": "random"}, "game is over"),
        ("network", {"position": LATE, "agent": "greedy"}, "greedy is not a network"),
        ("save", {"game": {}, "format": "doc"}, "unknown format"),
        ("open", upload("f5d6c3a1"), "games, line 1: move 4: a1 is illegal"),
        ("open", upload("e4e3d2a1"), "move 4: a1 is illegal"),
        ("open", upload(""), "holds no game"),
    ],
)
def test_bad_input_is_given_its_cause(client, name, question, cause):
    assert cause in client.error(name, **question)


def test_a_forced_pass_is_made(client):
    shown = client.result("show", game={"transcript": BEFORE_PASS[:-2]}, move=BEFORE_PASS[-2:])
    assert shown["moves"][-2:] == [BEFORE_PASS[-2:], "pass"]
    assert shown["boards"][-1] == str(game_of(BEFORE_PASS).final.play("pass"))


def test_every_agent_on_offer_moves_on_its_boards(client):
    setup = json.loads(re.search(r'id="setup".*?>(.*?)</script>', client.send("GET", "/")[1])[1])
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


def test_a_review_ends_with_its_request(client):
    question = json.dumps({"game": {"transcript": GAME.transcript[:80]}, "deep": True})
    with client.response("POST", "/api/review", question) as response:
        response.readline()
    wait_until(lambda: not running_jobs(), seconds=20)  # the whole would take 40
    assert client.result("review", game={}) == []


def test_search_time_is_limited(client):
    too_long = json.dumps({"position": MIDDLE, "seconds": 61})
    assert client.send("POST", "/api/scores", too_long)[0] == 400
    client.result("scores", position=LATE, seconds=1)  # so that nothing is left to load
    with serving("search:depth=60", seconds=0.3) as hasty:
        game = {"transcript": "f5"}
        assert "limit of 0.3 s" in hasty.error("reply", game=game, agent="search:depth=60")
        wait_until(lambda: not running_jobs(), seconds=30)


def test_a_network_that_has_diverged_is_named(monkeypatch):
    monkeypatch.setattr(Network, "logits", lambda _, boards: np.full((len(boards), 65), np.nan))
    with serving("broken=ppo") as other:
        assert "broken answers with NaN" in other.error("network", position=LATE, agent="broken")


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
    (game,) = client.result("open", **upload(text))["games"]
    assert (game["size"], game["start"], game["transcript"]) == (size, "", moves)


def test_bad_records_are_named_and_the_rest_are_listed(client, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_GAMES", 2)
    found = client.result("open", **upload(gzip.compress(b"f5d6\nf5a1\nf5f6\nf5f4\n")))
    assert [game["transcript"] for game in found["games"]] == ["f5d6", "f5f6"]
    assert "line 2: move 2: a1 is illegal" in found["notes"][0]
    assert "first 2 games" in found["notes"][-1]


def test_uploads_are_limited_packed_and_unpacked(client):
    assert "16 MB" in client.error("open", **upload(gzip.compress(b"f5\n" * 2**23, 1)))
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


def test_the_command_prints_its_url_serves_a_users_player_and_stops_on_ctrl_c(tmp_path):
    (tmp_path / "bot.py").write_text(
        "print('loading')\n"
        "def act(position):\n"
        "    assert position.empties > 11, 'too late'\n"
        "    return position.legal_moves()[-1]\n"
    )
    command = [*COMMAND, "serve", "bot=python:bot.py:act", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), **pipes) as server:
        try:
            url = server.stdout.readline()
            client = Client(int(re.fullmatch(r"http://127\.0\.0\.1:(\d+)/\n", url)[1]))
            assert "too late" in client.error("reply", game={"start": LATE}, agent="bot")
            assert client.result("reply", game={}, agent="bot")["moves"] == ["e6"]
            with client.response("POST", "/api/scores", ENDLESS) as response:
                assert any("result" in line for line in map(json.loads, response))
                server.send_signal(signal.SIGINT)
                out, err = server.communicate(timeout=120)
        finally:
            server.kill()
    assert (server.returncode, out, "Traceback" in err) == (130, "", False)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["serch"], "Did you mean 'search'"),
        (["model:nowhere"], "nowhere"),
        (["a=random", "a=greedy"], "two agents are named 'a'"),
        (["ppo", "--size", "4"], "4x4"),
        (["--size", "5"], "size must be"),
        (["--time-limit", "nan"], "--time-limit must be"),
    ],
)
def test_the_command_refuses_before_it_serves(othello, arguments, cause):
    outcome = othello("serve", *arguments, "--port", 0, "--no-browser")
    assert (outcome.status, outcome.out, cause in outcome.err) == (2, "", True)


def test_a_port_in_use_is_named(othello, client):
    assert f"port {client.port}: it is in use" in othello("serve", "--port", client.port).err
