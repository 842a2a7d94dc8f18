"""What one end of a protocol is told of the clock is what the other end knew."""

import queue

import pytest

from agents import make_agent
from agents.agent import ask
from agents.engines.gtp_client import GtpPlayer
from agents.engines.gtp_server import GtpServer
from agents.engines.nboard_client import NboardPlayer
from agents.engines.nboard_server import NboardServer
from othello_env import Game
from othello_env.play.players import Clock, RandomPlayer, TimeControl
from othello_env.play.session import Session
from tests.agents.helpers import agent_of, mock_spec


class Witness(RandomPlayer):
    def choose(self, turns):
        self.clock = turns.clock
        return super().choose(turns)


class Wire:
    """Stands in for a process, with a server at its other end."""

    def __init__(self, server):
        self.server, self.sent, self._replies = server, [], queue.SimpleQueue()

    def send(self, *lines):
        self.sent += lines
        for reply in "".join(map(self.server.reply, lines)).splitlines():
            self._replies.put(reply)

    def receive(self, _):
        return self._replies.get_nowait()


def server_of(protocol):
    agent = agent_of(Witness(), "witness")
    server = GtpServer(agent, "1") if protocol == "gtp" else NboardServer(agent, lambda _: agent)
    return server, agent.player


@pytest.mark.parametrize("protocol", ["gtp", "nboard"])
@pytest.mark.parametrize(
    ("control", "spent"), [((60, 2), 1.25), ((60, 0), 1.5), ((1, 0.01), 0.03), ((0.5, 0.25), 0.1)]
)
def test_our_server_hears_our_clients_clock(protocol, control, spent):
    (server, witness), control = server_of(protocol), TimeControl(*control)
    wire = Wire(server)
    kind, options = (GtpPlayer, {}) if protocol == "gtp" else (NboardPlayer, {"depth": 1})
    client = agent_of(type("Wired", (kind,), {"_launch": lambda _: wire})("", None, **options), "")
    session, left = Session(Game.from_moves(["f5", "d6", "c3"])), control.seconds
    while not (position := session.position).is_over:
        if position.black_to_move or position.must_pass:
            session.play(position.legal_moves()[0])
            continue
        session.play(ask(client, session.game, clock=Clock(control, left, 7)))
        is_exact = protocol == "gtp" or control.increment % 1 == 0
        assert (left - 0.002 if is_exact else 0.89 * left) <= witness.clock.left <= left + 0.001
        assert witness.clock.control.increment == (control.increment if is_exact else 0)
        left += control.increment - spent
    if protocol == "nboard" and spent > control.increment:
        assert sum(line.startswith("set game") for line in wire.sent) == 2  # a trial, and the game


def test_a_plain_gtp_engine_is_told_whole_seconds(tmp_path):
    with make_agent(mock_spec("gtp", tmp_path)) as agent:
        ask(agent, Game.from_moves(["f5"]), clock=Clock(TimeControl(90.5, 1), 80.9, 3))
    assert (tmp_path / "input").read_text().splitlines()[-5:-1] == [
        "time_settings 91 0 0", "play black f5", "time_left white 80 0", "genmove white",
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], None),
        (["time_settings 300 0 0"], (300, 0)),
        (["time_settings 0 1 0", "time_left b 0 0"], None),
        (["time_settings 0 0 0"], None),
        (["time_settings 0 10 5"], (2, 2)),
        (["time_settings 60 10 5", "time_left b 9 0", "time_left w 1 0"], (11, 2)),
        (["time_settings 60 10 5", "time_left b 9 3"], (3, 3)),
        (["time_settings 60 0 0", "time_left b 9 0", "clear_board"], (60, 0)),
        (["time_left black 12 0"], (12, 0)),
        (["time_settings 60 0 0", "time_left b -1 0"], (0, 0)),
        (["kgs-time_settings byoyomi 30 5 3"], (35, 5)),
        (["kgs-time_settings absolute 30", "kgs-time_settings none"], None),
    ],
)
def test_gtps_time_systems(lines, expected):
    server, witness = server_of("gtp")
    assert {server.reply(line)[0] for line in [*lines, "genmove b"]} == {"="}
    assert (witness.clock and (witness.clock.left, witness.clock.control.increment)) == expected


def test_a_gtp_server_counts_its_own_time_and_refuses_nonsense():
    server, witness = server_of("gtp")
    for line in ("time_settings 600 0 0", "genmove b", "genmove w", "genmove b"):
        server.reply(line)
    assert 0 < witness.clock.left < 600
    bad = ["time_settings x 0 0", "time_left red 1 0", "time_left b nan 0", "kgs-time_settings"]
    assert {*map(server.reply, [*bad, "kgs-time_settings fischer 1"])} == {"? syntax error\n\n"}


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("", None),
        ("TI[0]", None),
        ("TI[soon]", None),
        ("TI[05:00//02:00]", (297.5, 296)),
        ("TI[1:00:00/10]", (3607.5, 3616)),
        ("TB[1:00]TW[2:00]", (117.5, 56)),
    ],
)
def test_ggfs_clocks(header, expected):
    server, witness = server_of("nboard")
    for line in (f"set game (;GM[Othello]{header}TY[8]B[f5//1]W[d6/-2/2.5];)", "move c3/0/3", "go"):
        server.reply(line)
    assert (witness.clock and witness.clock[1:]) == expected
