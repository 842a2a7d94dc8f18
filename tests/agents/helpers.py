"""What the agents' tests share."""

import json
import shlex
import sys
from pathlib import Path

import psutil

from agents.registry import as_spec, build_agent
from othello_env import Game, Position, PositionBatch
from othello_env.game.streams import game_streams
from othello_env.play.players import Turns

MOCK = Path(__file__).with_name("mock_engine.py")


def mock_spec(protocol, folder, quirk=""):
    command = shlex.join([sys.executable, "-S", str(MOCK), protocol, str(folder), quirk])
    return f"mock={protocol}:{'depth=8:' if protocol == 'nboard' else ''}{command}"


def agent_of(player, name):
    return build_agent(as_spec(player, name), seed=0)


def first_move(position):
    """What the mock engine plays."""
    return position.legal_moves()[0]


def choices(agent, position, times=200):
    """An agent's answers to one position, each on a random stream of its own."""
    turns = Turns(PositionBatch([position] * times), game_streams(0, range(times)))
    return agent.choose(turns).tolist()


def living(folder):
    """The processes that logged their pid in `folder` and still run."""

    def runs(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return [pid for pid in map(int, (folder / "pids").read_text().split()) if runs(pid)]


def saved_games(folder):
    lines = map(json.loads, (folder / "games.jsonl").read_text().splitlines())
    return [Game.from_moves(g["moves"], Position.parse(g["start"]), g["tags"]) for g in lines]


def untimed(results):
    """Results without the one figure that varies from run to run."""
    document = json.loads(json.dumps(results if isinstance(results, dict) else results.as_json()))
    for standing in document["standings"]:
        del standing["seconds_per_move"]
    return document
