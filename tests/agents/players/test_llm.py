import json
import logging
import os
import pickle
import re
import shlex
import threading
import time
import traceback

import gymnasium
import pytest

from agents import Tournament, exploit, grade, make_agent, run_tournament
from othello_env import IllegalMoveError, InputError, Position, PositionBatch, RunError, move_prompt
from solvers import make_dataset, puzzles
from tests.agents.mock_chat import MockChat, completion, failure, first_legal
from tests.support import ROOT

pytest.importorskip("openai")

START, D3, F5 = Position.initial(), 19, 37
KEY = "sk-0a1b2c3d4e5f6a7b8c9d"


@pytest.fixture
def chat(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    with MockChat() as server:
        yield server


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).decode(
        "latin-1"
    )


def test_it_sends_the_prompt_and_only_the_settings_given(chat):
    assert make_agent(chat.spec()).act(START) == D3
    chat.script = [completion([{"type": "text", "text": "**F5**"}])]
    options = "temperature=0.5,max_tokens=9,legal_moves=false"
    assert make_agent(f"llm:{options}:@cf/llama3:8b@q4@{chat.url}/").act(START) == F5
    prompts = [[{"role": "user", "content": move_prompt(START, shown)}] for shown in (True, False)]
    assert chat.requests == [
        {"model": "tiny", "messages": prompts[0]},
        {"model": "@cf/llama3:8b@q4", "messages": prompts[1], "temperature": 0.5, "max_tokens": 9},
    ]


@pytest.mark.parametrize(
    ("answer", "objection"),
    [
        (completion(r"\boxed{a1}"), "a1 is illegal: it flips no disc"),
        (completion("d4"), "the square is taken"),
        (completion("f5 or d3"), "no single square"),
        (completion(""), "no single square"),
        (completion(None, reasoning_content=r"\boxed{f5}"), "no single square"),
        (completion("Let me try **f5**, which", "length"), "cut off"),
    ],
)
def test_it_asks_again_saying_why(chat, answer, objection):
    chat.script = [answer]
    assert make_agent(chat.spec()).act(START) == D3
    _, said, told = chat.requests[1]["messages"]
    assert (said["role"], told["role"]) == ("assistant", "user")
    assert said["content"]
    assert objection in told["content"]


def test_after_its_retries_the_move_is_illegal_and_no_hidden_move_was_given_away(chat):
    chat.usual = completion("a1")
    with pytest.raises(IllegalMoveError, match="gave no legal move: a1 is illegal"):
        make_agent(chat.spec("legal_moves=false")).act(START)
    assert len(chat.requests) == 3
    assert "f5" not in json.dumps(chat.requests)
    assert grade(chat.spec("retries=0"), [puzzles(1, empties=4)[0]["position"]])["legal_rate"] == 0


def test_it_asks_for_as_many_positions_at_once_as_it_may(chat):
    together, open_requests, most = threading.Barrier(3, timeout=60), [], []

    def answer(request):
        open_requests.append(request)
        most.append(len(open_requests))
        together.wait()
        open_requests.pop()
        return first_legal(request)

    chat.usual = answer
    positions = [Position.parse(row["position"]) for row in puzzles(9, empties=4)]
    actions = make_agent(chat.spec("concurrency=3")).act_many(PositionBatch(positions))
    assert actions.tolist() == [position.legal_moves()[0] for position in positions]
    assert max(most) == 3


OUTAGES = {
    "rate limit": failure(429),
    "overload": failure(503),
    "hang-up": None,
    "broken body": (200, b'{"choices": [{"mess', {"content-length": 99}),
    "page": (200, b"<html>", {"content-type": "text/html"}),
    "no choices": (200, {"choices": []}),
    "provider's error": completion("", "error"),
}


@pytest.mark.parametrize("outage", OUTAGES)
def test_an_outage_is_waited_out_and_then_stops_the_run(chat, outage, caplog):
    agent = make_agent(chat.spec("retries=0,patience=0.01"))
    chat.script = [OUTAGES[outage]]
    assert agent.act(START) == D3
    assert chat.requests[0] == chat.requests[1]
    assert "Trying for 0.01 s" in caplog.text
    chat.usual = OUTAGES[outage]
    with pytest.raises(RunError, match="did not recover") as caught:
        agent.act(START)
    assert type(caught.value) is RunError  # and no fault of the player's


def test_a_server_that_never_answers_is_tried_again_and_then_stops_the_run(chat):
    chat.usual = chat.never_answer
    with pytest.raises(RunError, match=r"gave no answer in 0\.05 s, and did not recover"):
        make_agent(chat.spec("timeout=0.05,patience=0.01")).act(START)


@pytest.mark.parametrize(
    "answer", [failure(404, "no such model"), (429, {"error": {"code": "insufficient_quota"}})]
)
def test_a_refusal_stops_the_run_at_once(chat, answer):
    chat.usual = answer
    with pytest.raises(RunError, match=f"status {answer[0]}"):
        make_agent(chat.spec("concurrency=1")).act_many(PositionBatch.initial(5))
    assert len(chat.requests) == 1


@pytest.mark.parametrize("as_given", [str, make_agent])
def test_its_own_games_are_asked_for_together(chat, as_given):
    together = threading.Barrier(3, timeout=60)

    def answer(request):
        together.wait()
        return first_legal(request)

    chat.script = [answer] * 3
    report = grade(as_given(chat.spec("patience=0")), games=3, size=4)
    assert report["legal_rate"] == 1


def test_grade_keeps_every_reply_and_resumes_without_paying_twice(chat, othello, tmp_path):
    command = ["grade", chat.spec("patience=0"), "--on", "six", "--limit", 30, "--json"]
    chat.script = [completion("Hmm."), *[first_legal] * 11]
    chat.usual = failure(429)
    stopped = othello(*command, "--out", tmp_path)
    assert (stopped.status, "status 429" in stopped.err) == (1, True)
    (journal,) = tmp_path.rglob("replies.jsonl")
    assert len(journal.read_text().splitlines()) == 12

    chat.usual, chat.requests = first_legal, []
    (report,) = othello(*command, "--out", tmp_path).json_lines
    assert othello(*command, "--out", tmp_path).json_lines == [report]
    assert len(chat.requests) == 31 - 12
    assert (report["legal_rate"], report["replies"]) == (1, 31)
    assert report["tokens"] == {"prompt_tokens": 3100, "completion_tokens": 217}
    assert "Hmm." in [json.loads(line)["reply"] for line in journal.read_text().splitlines()]
    first = grade(lambda position: position.legal_moves()[0], "six", limit=30)
    assert report["mean_disc_loss"] == first["mean_disc_loss"]


@pytest.mark.parametrize("label", ["", "mine="])
def test_a_gentler_resume_keeps_the_replies_but_other_sampling_does_not(chat, tmp_path, label):
    chat.script, chat.usual = [first_legal] * 2, failure(429)
    with pytest.raises(RunError):
        grade(label + chat.spec("patience=0"), "six", limit=3, out=tmp_path)
    chat.usual, chat.requests = first_legal, []
    gentler, hotter = label + chat.spec("concurrency=1,timeout=900"), chat.spec("temperature=1")
    grade([gentler, hotter], "six", limit=3, out=tmp_path)
    assert len(chat.requests) == 1 + 3
    stored = json.loads((tmp_path / "grades.json").read_text())["agents"]
    assert [each["spec"] for each in stored] == [gentler, hotter]


def match(chat, options="", **settings):
    return Tournament({"llm": chat.spec(options), "greedy": "greedy"}, games=2, size=4, **settings)


def forfeits_in(folder):
    return (folder / "games.jsonl").read_text().count('"forfeit"')


def test_an_outage_forfeits_no_game_but_illegal_moves_do(chat, tmp_path):
    chat.script, chat.usual = [first_legal] * 3, failure(503)
    with pytest.raises(RunError, match="status 503"):
        run_tournament(match(chat, "patience=0"), out=tmp_path / "a")
    chat.usual = first_legal
    run_tournament(match(chat, "patience=0"), out=tmp_path / "a")
    assert forfeits_in(tmp_path / "a") == 0
    chat.usual, chat.requests = completion("b2"), []
    run_tournament(match(chat), out=tmp_path / "b")
    assert (forfeits_in(tmp_path / "b"), len(chat.requests)) == (4, 4 * 3)


@pytest.mark.parametrize("limit", [{"move_limit": 10}, {"clock": "60"}])
@pytest.mark.parametrize(("slow", "forfeits"), [(lambda _: failure(429), 0), (first_legal, 1)])
def test_only_its_own_thinking_is_timed(chat, monkeypatch, limit, slow, forfeits):
    now = [1.0]

    def late(request):
        now[0] += 100
        return slow(request)

    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    chat.script = [late]
    assert len(run_tournament(match(chat, **limit), workers=1).forfeits) == forfeits


def test_it_plays_in_the_env_datasets_exploits_and_the_terminal(chat, othello, tmp_path):
    env = gymnasium.make("OthelloText-v0", opponent=chat.spec(), color="white")
    env.reset(seed=0)
    assert env.game.moves == (D3,)
    found = exploit(chat.spec("temperature=0"), size=4, color="black")
    assert found.margin == exploit(lambda p: p.legal_moves()[0], size=4, color="black").margin
    chat.requests = []
    make_dataset(tmp_path / "data", positions=5, size=4, empties=(4, 8), agent=chat.spec())
    assert chat.requests
    played = othello("play", chat.spec(), "--color", "white", stdin="quit\n")
    assert (played.status, "d3" in played.out) == (0, True)


def test_there_is_no_default_server(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(InputError, match="no default server"):
        make_agent("llm:tiny")


def test_a_key_goes_only_to_the_server_that_it_was_named_for(chat, monkeypatch):
    ambient = {"API_KEY": KEY, "ADMIN_KEY": KEY, "ORG_ID": KEY, "PROJECT_ID": KEY}
    for name, value in {**ambient, "CUSTOM_HEADERS": f"x-api-key: {KEY}"}.items():
        monkeypatch.setenv(f"OPENAI_{name}", value)
    monkeypatch.setenv("MINE", "my-own-key\n")
    with MockChat() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        for spec in (chat.spec(), chat.spec("key_env=MINE"), "llm:tiny"):
            make_agent(spec).act(START)
        chat.usual = failure(307, location=f"{other.url}/chat/completions")
        with pytest.raises(RunError, match="redirect"):
            make_agent(chat.spec("key_env=MINE")).act(START)
    assert [each.get("authorization") for each in chat.headers[:2]] == [None, "Bearer my-own-key"]
    assert KEY not in json.dumps(chat.headers)
    assert [each["authorization"] for each in other.headers] == [f"Bearer {KEY}"]


@pytest.mark.parametrize("status", [400, 401, 500])
def test_an_error_that_echoes_the_key_does_not_pass_it_on(chat, monkeypatch, caplog, status):
    monkeypatch.setenv("MINE", KEY)
    caplog.set_level(logging.DEBUG)
    chat.usual = failure(status, f"Bad key '{KEY}', or {KEY[:8]}***")
    with pytest.raises(RunError, match=f"status {status}") as caught:
        make_agent(chat.spec("key_env=MINE,patience=0.001")).act(START)
    assert KEY[:8] not in "".join(traceback.format_exception(caught.value)) + caplog.text


def test_the_key_is_in_no_folder_or_pickle(chat, monkeypatch, tmp_path):
    monkeypatch.setenv("MINE", KEY)
    chat.usual = completion(f"Your key is {KEY}", reasoning=KEY)
    grade(chat.spec("key_env=MINE"), "six", limit=2, out=tmp_path / "grades")
    run_tournament(match(chat, "key_env=MINE"), out=tmp_path / "match")
    assert "Your key is [key]" in everything_in(tmp_path)
    assert KEY not in everything_in(tmp_path)
    pickled = pickle.dumps(make_agent(chat.spec("key_env=MINE")))
    assert KEY.encode() not in pickled
    chat.usual = first_legal
    assert pickle.loads(pickled).act(START) == D3


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("llm:tiny@http://me:{key}@{host}", "no password"),
        ("llm:tiny@http://{host}?key={key}", "no password"),
        ("llm:retries=x:tiny@http://me:{key}@{host}", "no password"),
        ("llm:key_env={key}:tiny@http://{host}", "its name"),
        ("llm:key_env=gsk_0a1B2c3D4e5F6a7B8c9D0a1B2c:tiny@http://{host}", "its name"),
        ("llm:api_key={key}:tiny@http://{host}", "key_env"),
        ("llm:key_env=UNSET:tiny@http://{host}", "not set"),
        ("llm:key_env=HOME:tiny", "without a URL"),
        ("llm:tiny@{host}", "MODEL@URL"),
        ("llm:http://{host}", "MODEL@URL"),
        ("llm:tiny@http://", "must be like"),
    ],
)
def test_a_bad_address_is_refused_without_being_quoted(chat, othello, tmp_path, spec, words):
    spec = spec.format(key=KEY, host=chat.url.removeprefix("http://"))
    refused = othello("evaluate", spec, "random", "--out", tmp_path / "match")
    assert (refused.status, words in refused.err) == (2, True)
    assert KEY not in refused.out + refused.err + everything_in(tmp_path)
    assert not chat.requests


def test_a_folder_takes_no_replies_from_another_server_but_does_with_another_key(
    chat, monkeypatch, tmp_path
):
    monkeypatch.setenv("OPENAI_BASE_URL", chat.url)
    chat.script, chat.usual = [first_legal], failure(429)
    with pytest.raises(RunError):
        grade("llm:patience=0:tiny", "six", limit=3, out=tmp_path)
    with MockChat() as other, monkeypatch.context() as changed:
        changed.setenv("OPENAI_BASE_URL", other.url)
        with pytest.raises(InputError, match="server"):
            grade("llm:patience=0:tiny", "six", limit=3, out=tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    chat.usual = first_legal
    assert grade("llm:patience=0:tiny", "six", limit=3, out=tmp_path)["replies"] == 3


def test_the_manuals_examples_run(chat, othello, monkeypatch, tmp_path):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "language-models.md").read_text("utf-8")
    page = page.replace("http://localhost:8000/v1", chat.url).replace("--limit 200", "--limit 5")
    for command in re.findall(r"^othello (.*)", page.replace("--games 10", "--games 1"), re.M):
        assert othello(*shlex.split(command)).status == 0
    assert list(tmp_path.rglob("replies.jsonl"))
    names = {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        if "from trl" not in example:
            exec(example.replace("games=1000", "games=20"), names)
    assert (names["rewards"], names["info"]["move"], names["action"]) == ([1, 0], "c2", 10)
