"""The browser board's requests and uploads."""

import gzip
import json

from othello_cli.web.files import listed, read_upload
from othello_cli.web.jobs import Job
from othello_cli.web.offered import OfferedAgents
from othello_cli.web.questions import Setup, parse_question
from othello_env.errors import require_choice
from tests.fuzz.harness import Target, no_refusal

SETUP = Setup(OfferedAgents([], move_limit=60), "token", size=8, time_limit=60, seed=0)
LATE = "-XO-OXO-XXOOOOX- X"
GAME = {"size": 4, "start": "", "transcript": "d3d2", "tags": {"Black": "\xe9 ]"}}
QUESTIONS = {
    "show": {"game": GAME},
    "explore": {"game": GAME, "ply": 1},
    "reply": {"game": GAME, "agent": "greedy"},
    "scores": {"position": LATE, "seconds": 0.01},
    "network": {"position": "--OX" + "X" * 60 + " X", "agent": "ppo", "simulations": 2},
    "review": {"game": GAME},
    "open": {
        "name": "a",
        "data": "ZjVkNg==",
        "size": 8,
        "encoding": "utf-8",
        "beside": {"jou": ""},
    },
    "save": {"game": GAME, "format": "sgf", "rows": [{"ply": 1}]},
}


def answer(name, body):
    """As the server does it, down to the JSON of the answer."""
    return json.dumps(parse_question(name, body).answer(SETUP, Job(json.dumps)), allow_nan=False)


def request(data, _):
    name, _, body = data.partition(b"\n")
    answer(require_choice("question", name.decode(errors="replace").strip('"'), QUESTIONS), body)


def upload(data, _):
    """Each game that is listed can be put on the board."""
    for game in map(listed, read_upload("upload", data, 8, None, {})[0]):
        del game["ending"]
        with no_refusal():
            shown = json.loads(answer("show", json.dumps({"game": game}).encode()))
        assert shown["transcript"] == game["transcript"]


TARGETS = {
    "web-request": Target(
        request, [f'"{name}"\n{json.dumps(body)}'.encode() for name, body in QUESTIONS.items()]
    ),
    "web-upload": Target(
        upload,
        [
            b"f5d6c3\nf5f6e6 = a name\n",
            b'[Size "6"]\n1. e4 e3\n',
            gzip.compress(b'[Black "a"]\n1. f5 d6\n', mtime=0),
            f"{LATE};\n".encode(),
            b'{"moves": "f5d6", "tags": {"Black": "\\ud800"}}\n',
        ],
    ),
}
