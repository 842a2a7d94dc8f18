"""Agent specs, tables of weights, and both ends of both protocols. No process is started."""

import contextlib

import numpy as np

from agents import Agent, make_agent
from agents.players.table_files import read_table
from agents.players.tables import MAX_WEIGHT, TABLES
from agents.protocols.gtp_client import GtpPlayer
from agents.protocols.gtp_server import GtpServer
from agents.protocols.nboard_client import NboardPlayer
from agents.protocols.nboard_server import NboardServer
from agents.protocols.process import EngineError
from agents.specs import parse_spec
from othello_env import Game, Position
from othello_env.formats.ggf import write_game
from tests.fuzz.harness import Target, no_refusal
from tests.othello_env.formats.examples import BEFORE_PASS, WIPEOUT, game_of

# What the clients ask about: a game that goes on, another game, and a bare position.
QUESTIONS = [game_of(""), game_of("f5d6"), game_of(BEFORE_PASS + "c5"), game_of("f5f6").final]


def spec(data, _):
    parsed = parse_spec(data.decode(errors="surrogateescape"))
    assert parsed.label
    with no_refusal():
        assert parse_spec(parsed.text) == parsed


def weight_table(data, folder):
    path = folder / "table"
    path.write_bytes(data)
    weights = read_table(path)
    assert (weights.shape, weights.dtype) == ((64,), np.int64)
    assert np.abs(weights).max() <= MAX_WEIGHT
    path.write_bytes(_table(weights, "{}", ","))
    with no_refusal():
        assert np.array_equal(np.sign(read_table(path)), np.sign(weights))


def _table(weights, cell, delimiter, label=""):
    rows = (delimiter.join(map(cell.format, row)) for row in weights.reshape(8, 8).tolist())
    return "".join(f"{label.format(n)}{row}\n" for n, row in enumerate(rows, 1)).encode()


def gtp_server(data, _):
    server = GtpServer(make_agent("random", seed=0), "1")
    with no_refusal():
        for line in _lines(data):
            reply = server.reply(line)
            assert not reply or (reply[0] in "=?" and reply.index("\n\n") == len(reply) - 2)
        server.reply("clear_board")
        assert server.reply("genmove b")[:4] in ("= d3", "= c4", "= f5", "= e6")


def nboard_server(data, _):
    agent = make_agent("random", seed=0)
    server = NboardServer(agent, lambda _: agent)
    words = ("set", "status", "===", "search", "analysis", "pong", "learned")
    with no_refusal():
        for line in _lines(data):
            assert all(each.startswith(words) for each in server.reply(line).split("\n")[:-1])
        server.reply(f"set game {write_game(Game(Position.initial(), ()))}")
        assert server.reply("go")[:6] in ("=== D3", "=== C4", "=== F5", "=== E6")


class Script:
    """Stands in for an engine's process: it says the given lines, whatever it is sent."""

    def __init__(self, lines):
        self._lines = lines

    def receive(self, deadline):
        for line in self._lines:
            return line.strip()
        raise EngineError("closed its output")

    def send(self, *_):
        pass

    def close(self, *_):
        pass


def client(kind, **options):
    def check(data, _):
        script = Script(iter(_lines(data)))
        scripted = type("Scripted", (kind,), {"_launch": lambda _: script})
        with Agent(scripted("unused", None, **options), "scripted", 0) as agent:
            for question in QUESTIONS:
                position = question.final if isinstance(question, Game) else question
                with contextlib.suppress(EngineError):
                    assert agent.act(question) in position.legal_moves()

    return check


def _lines(data):
    return data.decode(errors="replace").split("\n")


def _gtp_moves(transcript):
    moves = (transcript[at : at + 2] for at in range(0, len(transcript), 2))
    return "".join(f"play {'bw'[ply % 2]} {move}\n" for ply, move in enumerate(moves)).encode()


_TABLE = TABLES["evaluation1"]
TARGETS = {
    "spec": Target(
        spec,
        [
            b"me=search:depth=6,time=0.5,exact=12",
            b"mcts:playouts=10,exploration=1e0,epsilon=.1",
            b"weights:depth=2:lr=3.csv",
            b"nboard:depth=3,cwd=.:never 'a b'",
            b"python:never:run",
        ],
    ),
    "weight-table": Target(
        weight_table,
        [
            _table(_TABLE, "{}", ","),
            b"Title\n;a;b;c;d;e;f;g;h\n" + _table(_TABLE, "{},5", ";", "{};"),
            b"# note\n  a b c d e f g h\n" + _table(_TABLE, "{}e-2", " ", "{} "),
            _table(abs(_TABLE) * 10**6, "({:,})", "\t"),
        ],
    ),
    "gtp-server": Target(
        gtp_server,
        [
            b"1 boardsize 8\nset_game Othello\nkomi 0\nknown_command name\nlist_commands # x\n",
            _gtp_moves(BEFORE_PASS) + b"genmove white\nundo\nplay b pass\nreg_genmove w\nshowboard",
            _gtp_moves(WIPEOUT) + b"genmove w\nfinal_score\ntime_left b 1 1\nname\nquit\n",
        ],
    ),
    "nboard-server": Target(
        nboard_server,
        [
            b"nboard 2\nset depth 4\nping 1\nmove F5/0.1/2\ngo\nhint 2\nlearn\nquit\n",
            f"set game {write_game(game_of(BEFORE_PASS))}\ngo\nmove PA\nanalyze\n".encode(),
            f"set game {write_game(game_of(WIPEOUT))}\ngo\nhint\nanalyze\n".encode(),
        ],
    ),
    "gtp-client": Target(
        client(GtpPlayer),
        [b"hi\n? no\n\n=\n=\n= F5\n=\n= c3\n" + b"=\n" * 9 + b"? no\n=\n=\n= e3\n=\n=\n=\n= e6\n"],
    ),
    "nboard-client": Target(
        client(NboardPlayer, depth=2),
        [b"set myname x\npong 1\nstatus\n=== F5//0.1\n=== c3 0 0\n=== PA\npong 1\n===e6\n"],
    ),
}
