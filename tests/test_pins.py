"""What a refactoring must not change: the games played for a seed, and the searches' nodes.

None of it depends on the shipped pattern weights.
"""

import hashlib

import gymnasium as gym
import numpy as np
import pytest

from agents import Tournament, run_tournament
from solvers import estimate_batch, make_dataset, solve_batch
from solvers.endgame.drivers import ALGORITHMS
from tests import oracle
from tests.agents.helpers import saved_games
from tests.solvers.made_weights import made_weights
from tests.stored import rows_in


def digest(value):
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"openings": "none"}, "a59a8702b1be53c2"),
        ({"openings": "balanced"}, "18b18f77f93f82f9"),
        ({"openings": "balanced", "adjudicate": 8, "move_limit": 600}, "f21b5ded1e7126a0"),
    ],
)
def test_the_arenas_games(tmp_path, settings, expected):
    agents = ["random", "greedy", "evaluation1:epsilon=0.2", "mcts:playouts=8", "ppo:temperature=1"]
    run_tournament(Tournament(agents, games=12, seed=5, **settings), out=tmp_path)
    kept = ("Black", "White", "Round", "Result", "Termination", "Turns")
    games = [(game.moves, [game.tags[tag] for tag in kept]) for game in saved_games(tmp_path)]
    assert digest(games) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"positions": 300, "empties": (4, 9)}, "1a1f73c9ec4805eb"),
        ({"positions": 300, "empties": (1, 8), "agent": "greedy:epsilon=0.1"}, "cd27ff81922c0c02"),
        (
            {"games": 200, "solve_at": 4, "agent": "evaluation2", "opening_plies": 12},
            "f5b555acacab0bba",
        ),
        ({"games": 300, "opening_plies": 60}, "a5d2c60b1494f197"),
    ],
)
def test_the_samplers_games(tmp_path, settings, expected):
    make_dataset(tmp_path, seed=5, **settings)
    assert digest(rows_in(tmp_path)) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "ec76a981cf51b568"),
        ({"opponent": None, "opening_plies": 5, "reward": "discs"}, "ede1d761d9bbc79b"),
        (
            {"opponent": "evaluation3:epsilon=0.3", "solve_at": 4, "regret_at": 7},
            "edc887c95538a6b3",
        ),
        (
            {"start_positions": [oracle.random_position(seed, 30) for seed in range(9)]},
            "1b0a91452b251e72",
        ),
    ],
)
def test_the_envs_games(settings, expected):
    envs = gym.make_vec("Othello-v0", 16, illegal="lose", **settings)
    seen = [envs.reset(seed=5)[0].tobytes()]
    for _ in range(150):
        observations, rewards, ended, _, info = envs.step(envs.sample_actions())
        seen += [each.tobytes() for each in (observations, rewards, ended)]
        seen += [(key, info[key].tobytes()) for key in sorted(info)]
    assert digest(seen) == expected


def test_the_midgame_searchs_nodes():
    positions = [oracle.random_position(seed, 20 + seed) for seed in range(24)]
    found = [
        estimate_batch(positions, depth, all_moves=all_moves, exact_at=0, weights=made_weights())
        for depth, all_moves in ((0, False), (3, True), (6, False), (9, False))
    ]
    assert [each.nodes.sum() for each in found] == [24, 15_111, 201_787, 4_689_589]
    assert (
        digest([(each.scores.tolist(), each.moves.tolist()) for each in found])
        == "54a4170730518fd2"
    )


def test_the_exact_searchs_nodes():
    positions = [oracle.random_position(seed, 10 + seed % 10) for seed in range(20)]
    solved = [solve_batch(positions, algorithm=name, weights=made_weights()) for name in ALGORITHMS]
    assert [int(np.sum(each.nodes)) for each in solved] == [12_380_298, 13_368_651, 13_412_817]
