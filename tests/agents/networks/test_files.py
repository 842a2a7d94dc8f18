import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agents import Tournament, make_agent, run_tournament
from agents.networks.architecture import Architecture
from agents.networks.files import SHIPPED, Model, load_model, save_model
from othello_env import InputError
from tests import oracle
from tests.support import ROOT, run_python

SAMPLE = ROOT / "tests" / "samples" / "training-run"
SAMPLE_MOVES = [11, 29, 48, 14, 14, 14]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["mlp", "cnn", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("kind"), inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "model")


def test_the_stored_sample_plays_as_it_did():
    positions = [oracle.random_position(seed, 30) for seed in range(6)]
    for path in (SAMPLE, SAMPLE / "model.json", SAMPLE / "model.safetensors"):
        assert list(map(make_agent(f"model:{path}").act, positions)) == SAMPLE_MOVES


def test_a_model_of_another_shape_is_explained(folder):
    description = json.loads((folder / "model.json").read_text())
    description["architecture"]["width"] = 64
    (folder / "model.json").write_text(json.dumps(description))
    with pytest.raises(InputError, match=r"not the weights of a mlp of width 64.*Copy both files"):
        load_model(folder)


def test_missing_later_and_diverged_models_are_explained(folder):
    with pytest.raises(InputError, match=r"no such file or folder; name the folder that `othello"):
        make_agent(f"model:{folder / 'absent'}")
    model = load_model(folder)
    diverged = {name: tensor * np.float32("nan") for name, tensor in model.tensors.items()}
    save_model(folder, Model(model.architecture, diverged))
    with pytest.raises(InputError, match="finite"):
        load_model(folder)
    (folder / "model.safetensors").unlink()
    with pytest.raises(InputError, match="damaged or unreadable"):
        load_model(folder)
    (folder / "model.json").write_text('{"format": "othello-model", "version": 2}')
    with pytest.raises(InputError, match="upgrade the package"):
        load_model(folder)


@given(st.data())
def test_damaged_weights_are_refused_or_unchanged(data):
    content = bytearray((SAMPLE / "model.safetensors").read_bytes())
    place = data.draw(st.integers(0, len(content) - 1))
    content[place : data.draw(st.sampled_from([place + 1, None]))] = data.draw(
        st.binary(max_size=1)
    )
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(SAMPLE / "model.json", scratch)
        Path(scratch, "model.safetensors").write_bytes(content)
        try:
            tensors = load_model(Path(scratch)).tensors
        except InputError:
            return
    np.testing.assert_equal(tensors, load_model(SAMPLE).tensors)


@settings(max_examples=50)
@given(st.sampled_from(["kind", "width", "depth", "features", "other", None]), JSON)
def test_any_description_is_refused_or_fits_the_weights(key, value):
    description = json.loads((SAMPLE / "model.json").read_text())
    description["architecture"] = description["architecture"] | {key: value} if key else value
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(SAMPLE / "model.safetensors", scratch)
        Path(scratch, "model.json").write_text(json.dumps(description))
        try:
            architecture = load_model(Path(scratch)).architecture
        except InputError:
            return
    assert architecture == Architecture("mlp", 8, 1)


@pytest.mark.parametrize("name", ["ppo", "distilled"])
def test_a_shipped_policy_is_small_documented_and_strong(name):
    assert sum(file.stat().st_size for file in (SHIPPED / name).iterdir()) < 5e6
    training = load_model(SHIPPED / name).training
    assert training["cpu_seconds"] > 0
    assert "train.py" in training["commands"][-1]
    assert "evaluation" not in json.dumps(training["settings"])
    tournament = Tournament([name, "evaluation1"], games=50)
    assert run_tournament(tournament, workers=1).matches[0].score > 0.85


def test_the_shipped_policies_play_without_torch():
    code = (
        "import sys; sys.modules['torch'] = None; from agents import make_agent;"
        "from othello_env import Position; start = Position.initial();"
        "print(all(make_agent(n).act(start) in start.legal_moves() for n in ('ppo', 'distilled')))"
    )
    assert run_python("-c", code).stdout == "True\n"
