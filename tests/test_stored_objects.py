"""What users saved with the first release. Its code wrote the samples, which never change."""

import json
import lzma
import pickle

import numpy as np
import pytest

from agents import make_agent
from othello_env import Game, Position
from solvers import Weights, estimate_batch
from tests import oracle
from tests.fuzz.harness import SAMPLES
from tests.solvers.made_weights import made_weights

OBJECTS = SAMPLES / "objects-v1"
EXPECTED = json.loads((OBJECTS / "expected.json").read_text())
POSITIONS = [oracle.random_position(seed, 2 + 2 * seed) for seed in range(29)]


def unpickled(name):
    return pickle.loads((OBJECTS / f"{name}.pickle").read_bytes())


def test_a_pickled_position_and_game_open():
    game = Game.from_moves(["f5", "d6", "c3"], tags={"Black": "Ann"})
    assert unpickled("game") == game
    assert unpickled("position") == game.final == Position.parse(str(unpickled("position")))


def test_a_stable_baselines3_archive_loads_and_plays():
    model = pytest.importorskip("sb3_contrib").MaskablePPO.load(OBJECTS / "policy.zip")
    agent = make_agent(f"model:{OBJECTS / 'policy.zip'}")
    going = [position for position in POSITIONS if not position.is_over]
    predicted = [
        int(model.predict(position.observation(), deterministic=True)[0]) for position in going
    ]
    assert predicted == [agent.act(position) for position in going] == EXPECTED["policy"]


def test_a_weights_file_gives_the_values_that_it_gave(tmp_path):
    path = tmp_path / "weights.safetensors"
    path.write_bytes(lzma.decompress((OBJECTS / "weights.safetensors.xz").read_bytes()))
    weights = Weights.load(path)
    assert np.array_equal(weights.tables, made_weights().tables)
    assert estimate_batch(POSITIONS, 0, weights=weights).scores.tolist() == EXPECTED["weights"]
