"""What a user can enter: functions, objects, classes with options, and tables."""

import re

import gymnasium as gym
import numpy as np
import pytest

from agents import Tournament, grade, make_agent, run_tournament
from agents.players.tables import TABLES
from agents.registry import parse_spec
from othello_env import Game, InputError, Position, RunError
from solvers import make_dataset
from tests import oracle
from tests.agents.helpers import choices, saved_games
from tests.stored import random_game, rows_in

BOTS = """
from othello_env import Position

class Nth:
    def __init__(self, index=0, checkpoint=None):
        self.index, self.checkpoint = index, checkpoint

    def act(self, position):
        return position.legal_moves()[self.index]

def build(index=0):
    return Nth(index)

def nth(position, index=0):
    return position.legal_moves()[index]

class Historian:
    def act_games(self, games):
        assert all(game.start == Position.initial() for game in games)
        assert not any(game.final.must_pass for game in games)
        return [by_history(game) for game in games]

def by_history(game):
    legal = game.final.legal_moves()
    return legal[sum(game.moves[::2]) % len(legal)]
"""
START = Position.initial()


@pytest.fixture
def bots(tmp_path):
    (tmp_path / "bots.py").write_text(BOTS)
    names = {"path": tmp_path / "bots.py"}
    exec(BOTS, names)
    return names


def follows_history(bots, game, black, first=0):
    positions = game.positions()
    return all(
        move == bots["by_history"](Game(game.start, game.moves[:ply]))
        for ply, move in enumerate(game.moves)
        if ply >= first and positions[ply].black_to_move == black
    )


@pytest.mark.parametrize("move_limit", [None, 600])
def test_act_games_in_the_arena(bots, tmp_path, move_limit):
    agents = [f"h=python:{bots['path']}:Historian", "random"]
    results = run_tournament(Tournament(agents, games=4, move_limit=move_limit), out=tmp_path / "t")
    assert not results.forfeits
    games = saved_games(tmp_path / "t")
    assert all(follows_history(bots, game, game.tags["Black"] == "h", first=8) for game in games)


def test_act_games_in_the_env_from_the_first_move(bots):
    envs = gym.make_vec("Othello-v0", 30, opponent=bots["Historian"](), color="white")
    envs.reset(seed=0)
    for _ in range(40):
        envs.step(envs.sample_actions())
    games = [envs.last_game(lane) for lane in range(30)]
    assert any(p.must_pass and p.black_to_move for game in games for p in game.positions())
    assert all(follows_history(bots, game, black=True) for game in games)


def test_act_games_in_a_dataset_and_in_grading(bots, tmp_path):
    spec, folder = f"python:{bots['path']}:Historian", tmp_path / "games"
    make_dataset(folder, games=12, agent=spec, explore=0, opening_plies=4)
    assert len(rows_in(folder)) == 12
    # Graded on its own games it repeats them, so it is right where they were.
    report = grade(spec, folder, split="all", empties=(1, 4))
    assert (report["legal_rate"], report["positions"] >= 40) == (1, True)
    assert grade(bots["Historian"](), folder, split="all", empties=(1, 4)) == report


def test_a_history_player_graded_on_bare_positions_is_told_so():
    class Policy:
        def act_games(self, games):
            return np.array([game.final.legal_moves()[0] for game in games if not game.moves])

    notes = []
    assert grade(Policy(), [oracle.random_position(0, 4)], note=notes.append)["legal_rate"] == 1
    assert "without their moves" in notes[0]


@pytest.mark.parametrize("name", ["Nth", "build", "nth"])
def test_options_reach_a_class_a_factory_or_a_function(bots, name):
    moves = [
        make_agent(f"python:index={i},exact=2:{bots['path']}:{name}").act(START) for i in (1, -1)
    ]
    assert moves == [START.legal_moves()[1], START.legal_moves()[-1]]
    assert make_agent(f"python:{bots['path']}:{name}").act(START) == START.legal_moves()[0]
    with pytest.raises(InputError, match="'indx'. Did you mean 'index'"):  # noqa: RUF043
        make_agent(f"python:indx=1:{bots['path']}:{name}")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("runs/a-1.pt", "runs/a-1.pt"),
        ("1e-3", 0.001),
        ("False", False),
        ('"7"', "7"),
        ("007", "007"),
    ],
)
def test_an_options_value_is_a_literal_or_else_text(text, value):
    spec = parse_spec(f"python:checkpoint={text}:bots:Nth")
    assert repr(spec.keywords) == repr({"checkpoint": value})


def test_one_class_is_entered_twice(bots, tmp_path):
    agents = [f"{i}=python:index={i}:{bots['path']}:Nth" for i in (0, -1)]
    run_tournament(Tournament(agents, 1, "none"), out=tmp_path / "t")
    assert [game.moves[0] for game in saved_games(tmp_path / "t")] == [19, 44]


def test_a_method_named_choose_is_the_players_own_business():
    class Policy:
        def choose(self, moves):
            return moves[-1]

        def act(self, position):
            return self.choose(position.legal_moves())

    assert not run_tournament(Tournament({"a": Policy(), "b": "random"}, games=1)).forfeits


def test_what_cannot_play_is_refused_at_the_start():
    torch = pytest.importorskip("torch")

    class Wrong:
        def act_batch(self, observations):
            pass

    class Chooser:
        def choose(self, position):
            return position.legal_moves()[0]

    async def later(position):
        pass

    for player in (
        torch.nn.Linear(192, 65),
        lambda observation, mask: 0,
        Wrong(),
        Chooser(),
        later,
        7,
    ):
        with pytest.raises(InputError, match=r"is not a player|cannot be called"):
            run_tournament(Tournament({"a": player, "b": "random"}, games=1))
        with pytest.raises(InputError, match=r"is not a player|cannot be called"):
            gym.make("Othello-v0", opponent=player)


def test_the_callers_own_player_raises_to_the_caller_but_cannot_end_the_program():
    def fails(position, error):
        raise error

    with pytest.raises(KeyError):
        grade(lambda position: fails(position, KeyError()), [random_game(0)])
    with pytest.raises(RunError, match="the player raised SystemExit"):
        grade(lambda position: fails(position, SystemExit()), [random_game(0)])


@pytest.mark.parametrize("answer", [None, "garbage", 3.5, True, (19, None), object(), 2**70])
def test_any_answer_that_is_no_move_is_counted_as_illegal(answer):
    class Each:
        def act_batch(self, observations, masks):
            return [answer] * len(masks)

    class Nothing:
        def act_batch(self, observations, masks):
            return None

    positions = [oracle.random_position(seed, 5) for seed in range(6)]
    for player in (lambda position: answer, Each(), Nothing()):
        assert grade(player, positions, workers=1)["legal_rate"] == 0
    with pytest.raises(RunError, match="made an illegal move"):
        gym.make("Othello-v0", opponent=lambda position: answer, color="white").reset()


def test_the_position_that_breaks_a_batch_is_named(tmp_path):
    positions = [oracle.random_position(seed, 3 + (seed == 5)) for seed in range(9)]
    (tmp_path / "picky.py").write_text(
        "class Picky:\n    def act_batch(self, observations, masks):\n"
        "        assert observations[:, :2].sum() == 61 * len(masks)\n"
        "        return masks.argmax(axis=1)"
    )
    with pytest.raises(RunError, match=re.escape(f"picky.py:3, in {positions[5]}")):
        grade(f"python:{tmp_path / 'picky.py'}:Picky", positions)


@pytest.mark.parametrize("scale", [1, 0.1, np.float32(0.5)])
def test_an_array_plays_as_the_same_table_does(scale):
    table = np.round(TABLES["evaluation2"].reshape(8, 8) * scale, 6)
    for seed in range(30):
        position = oracle.random_position(seed, 50 - seed)
        expected = choices(make_agent("evaluation2"), position, 20)
        assert choices(make_agent(table), position, 20) == expected


def test_an_array_has_row_1_on_top_and_goes_wherever_a_spec_does():
    table = np.zeros((8, 8))
    table[2, 3] = 1  # d3
    assert make_agent(table.tolist()).act(START) == 19
    env = gym.make("Othello-v0", opponent=table, color="white")
    env.reset()
    assert env.game.transcript == "d3"
    for agents in ([table, "random"], {"table": table, "random": "random"}):
        assert run_tournament(Tournament(agents, games=2)).matches[0].agent == "table"
    assert grade(table, [random_game(0)], empties=(3, 4))["legal_rate"] == 1


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (np.zeros(64), r"shape \(64,\)"),
        (np.zeros((8, 7)), r"shape \(8, 7\)"),
        ([[1] * 8] * 7 + [[1]], "of one length"),
        (np.full((8, 8), "1"), "numbers"),
        (np.where(np.arange(64) == 9, np.nan, 1).reshape(8, 8), "b2 is NaN"),
        (np.full((8, 8), np.inf), "a1 is infinite"),
    ],
)
def test_a_bad_array_is_refused(table, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(table)
