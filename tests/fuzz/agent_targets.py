"""Agent specs, clocks, tables, and both ends of both protocols. No process is started."""

import contextlib

import numpy as np

from agents import Tournament, make_agent, run_tournament
from agents.engines.gtp_client import GtpPlayer
from agents.engines.gtp_server import GtpServer
from agents.engines.nboard_client import NboardPlayer
from agents.engines.nboard_server import NboardServer
from agents.engines.process import EngineError
from agents.players.table_files import read_table
from agents.players.tables import MAX_WEIGHT, TABLES, built_in, size_of
from agents.registry import parse_spec
from othello_env import Game, Position
from othello_env.formats.ggf import write_game
from othello_env.play.players import MAX_SECONDS, as_time_control
from tests.agents.helpers import agent_of
from tests.fuzz.harness import Target, in_sample, no_refusal
from tests.othello_env.formats.examples import BEFORE_PASS, WIPEOUT, game_of

# What the clients ask about: a game that goes on, another game, and a bare position.
QUESTIONS = [game_of(""), game_of("f5d6"), game_of(BEFORE_PASS + "c5"), game_of("f5f6").final]


def spec(data, _):
    parsed = parse_spec(data.decode(errors="surrogateescape"))
    assert parsed.label
    with no_refusal():
        assert parse_spec(parsed.text) == parsed


def time_control(data, _):
    control = as_time_control(data.decode(errors="replace"))
    assert 0 < control.seconds <= MAX_SECONDS
    assert 0 <= control.increment <= MAX_SECONDS


def timed_tournament(folder):
    settings = Tournament(["greedy", "random"], 3, "none", size=6, clock="600+1")
    assert run_tournament(settings, out=folder, workers=1).matches[0].games == 6


def weight_table(data, folder):
    path = folder / "table"
    path.write_bytes(data)
    weights = read_table(path)
    assert weights.shape in ((16,), (36,), (64,))
    assert weights.dtype == np.int64
    assert np.abs(weights).max() <= MAX_WEIGHT
    path.write_bytes(_table(weights, "{}", ","))
    with no_refusal():
        assert np.array_equal(np.sign(read_table(path)), np.sign(weights))


def _table(weights, cell, delimiter, label=""):
    rows = (
        delimiter.join(map(cell.format, row))
        for row in weights.reshape(size_of(weights), -1).tolist()
    )
    return "".join(f"{label.format(n)}{row}\n" for n, row in enumerate(rows, 1)).encode()


def gtp_server(data, _):
    server = GtpServer(make_agent("random", seed=0), "1")
    with no_refusal():
        for line in _lines(data):
            reply = server.reply(line)
            assert not reply or (reply[0] in "=?" and reply.index("\n\n") == len(reply) - 2)
        server.reply("boardsize 8")
        assert server.reply("genmove b")[:4] in ("= d3", "= c4", "= f5", "= e6")


def nboard_server(data, _):
    agent = make_agent("random", seed=0)
    server = NboardServer(agent, lambda _: agent)
    # Hints honour any depth, and only a ping would end a deep one.
    server._stop.set()
    words = ("set", "status", "===", "search", "analysis", "pong")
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
        with agent_of(scripted("unused", None, **options), "scripted") as agent:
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
            b"me=search:depth=6,time=0.5,exact=12,nodes=9,threads=2",
            b"mcts:playouts=10,exploration=1e0,epsilon=.1",
            b"weights:depth=2:lr=3.csv",
            b"nboard:depth=3,cwd=.:never 'a b'",
            b"python:never:run",
        ],
    ),
    "time-control": Target(time_control, [b"60", b"1.5+0.01", b" 1e2 + 0"]),
    "small-tournament-games": in_sample("agents-v3/tournament", "games.jsonl", timed_tournament),
    "weight-table": Target(
        weight_table,
        [
            _table(_TABLE, "{}", ","),
            b"Title\n;a;b;c;d;e;f;g;h\n" + _table(_TABLE, "{},5", ";", "{};"),
            b"# note\n  a b c d e f g h\n" + _table(_TABLE, "{}e-2", " ", "{} "),
            _table(abs(_TABLE) * 10**6, "({:,})", "\t"),
            b",a,b,c,d,e,f\n" + _table(built_in("evaluation2", 6), "{}", ",", "{},"),
            b"Small, 2\n" + _table(built_in("evaluation3", 4), "{}", " ", "{} "),
        ],
    ),
    "gtp-server": Target(
        gtp_server,
        [
            b"1 boardsize 8\nset_game Othello\nkomi 0\nknown_command name\nlist_commands # x\n",
            _gtp_moves(BEFORE_PASS) + b"genmove white\nundo\nplay b pass\nreg_genmove w\nshowboard",
            _gtp_moves(WIPEOUT) + b"genmove w\nfinal_score\ntime_left b 1 1\nname\nquit\n",
            b"boardsize 4\ntime_settings 1 5 2\ngenmove b\ntime_left w 0.5 1\ngenmove w\n"
            b"kgs-time_settings fischer 1 0.01\ngenmove b\nkgs-time_settings byoyomi 0 1 3\n",
        ],
    ),
    "nboard-server": Target(
        nboard_server,
        [
            b"nboard 2\nset depth 4\nping 1\nmove F5/0.1/2\ngo\nhint 2\nlearn\nquit\n",
            f"set game {write_game(game_of(BEFORE_PASS))}\ngo\nmove PA\nanalyze\n".encode(),
            f"set game {write_game(game_of(WIPEOUT))}\ngo\nhint\nanalyze\n".encode(),
            b"set game (;GM[Othello]TB[1:00/2/3]TW[0.5]TY[4]B[B1/1/0.25];)\n"
            b"go\nmove A1//1:00\ngo\n",
        ],
    ),
    "gtp-client": Target(
        client(GtpPlayer),
        [b"hi\n? no\n\n=\n=\n= F5\n=\n= c3\n" + b"=\n" * 9 + b"? no\n=\n=\n= e3\n=\n=\n=\n= e6\n"],
    ),
    "nboard-client": Target(
        client(NboardPlayer, depth=2),
        [
            b"set myname x\npong 1\npong 1\nstatus\n=== F5//0.1\n=== c3 0 0\n"
            b"=== PA\npong 1\npong 1\n===e6\n"
        ],
    ),
}
