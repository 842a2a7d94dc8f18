import json
import shutil

import numpy as np
import pytest

from agents import Tournament, grade, make_agent, run_tournament
from agents.networks.files import SHIPPED, Model, load_model, save_model, shipped_by_size
from agents.registry import KINDS, fingerprint, parse_spec
from othello_env import InputError, Position, PositionBatch
from solvers import make_dataset
from tests import oracle
from tests.support import ROOT, run_python

SAMPLE = ROOT / "tests" / "samples" / "training-run"
SAMPLE_MOVES = [11, 29, 48, 14, 14, 14]


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "model")


def test_the_stored_sample_plays_as_it_did():
    positions = [oracle.random_position(seed, 30) for seed in range(6)]
    for path in (SAMPLE, SAMPLE / "model.json", SAMPLE / "model.safetensors"):
        assert list(map(make_agent(f"model:{path}").act, positions)) == SAMPLE_MOVES


def test_a_table_is_stored_in_half_precision_and_plays_as_it_did(tmp_path):
    sample = SAMPLE.with_name("distilling-run-v2")
    model = load_model(sample)
    values = make_agent(f"model:{sample}").evaluate(PositionBatch.initial(1, size=4))[1]
    assert values == pytest.approx([0.00331], abs=1e-4)
    table = np.linspace(-3, 1e6, model.tensors["tuples_table"].size, dtype=np.float32)[:, None]
    save_model(tmp_path, Model(model.architecture, {**model.tensors, "tuples_table": table}))
    assert (tmp_path / "model.safetensors").stat().st_size < 0.6 * table.nbytes
    found = load_model(tmp_path).tensors["tuples_table"]
    np.testing.assert_allclose(found, table.clip(max=65_504), rtol=1e-3)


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
    (folder / "model.json").write_text('{"format": "othello-model", "version": 3}')
    with pytest.raises(InputError, match="upgrade the package"):
        load_model(folder)


@pytest.mark.parametrize("name", ["ppo", "distilled"])
def test_a_shipped_policy_is_small_documented_and_strong(name):
    assert sum(file.stat().st_size for file in (SHIPPED / name).iterdir()) < 5e6
    training = load_model(SHIPPED / name).training
    assert training["cpu_seconds"] > 0
    assert "train.py" in training["commands"][-1]
    assert "evaluation" not in json.dumps(training["settings"])
    tournament = Tournament([name, "evaluation1"], games=50)
    assert run_tournament(tournament, workers=1).matches[0].score > 0.85


def test_the_distilled_policy_finds_most_optimal_moves(tmp_path):
    """Its rate on these is 81%, where `ppo`'s is 68%."""
    make_dataset(tmp_path, positions=1000, empties=(10, 12), validation=0, test=1, workers=1)
    assert grade("distilled", tmp_path, workers=1)["optimal_rate"] > 0.75


def test_the_shipped_policies_play_without_torch():
    code = (
        "import sys; sys.modules['torch'] = None; from agents import make_agent;"
        "from othello_env import Position; start = Position.initial();"
        "print(all(make_agent(n).act(start) in start.legal_moves() for n in ('ppo', 'distilled')))"
    )
    assert run_python("-c", code).stdout == "True\n"


@pytest.mark.parametrize(("reward", "meaning"), [("discs", "margin"), ("outcome", "outcome")])
def test_a_first_release_model_keeps_its_meaning(folder, reward, meaning):
    description = json.loads((folder / "model.json").read_text())
    description["training"]["settings"]["reward"] = reward
    (folder / "model.json").write_text(json.dumps(description))
    model = load_model(folder)
    assert (model.architecture.size, model.value_meaning) == (8, meaning)
    save_model(folder, model)
    assert json.loads((folder / "model.json").read_text())["value"] == meaning
    assert make_agent(f"model:{folder}").network.value_meaning == meaning


def test_the_shipped_alphazeros_learned_from_nothing():
    for folder in shipped_by_size("alphazero").values():
        training = load_model(folder).training
        assert (training["method"], training["settings"]["init"]) == ("alphazero", None)


@pytest.mark.parametrize("name", ["alphazero", "alphazero-distilled"])
def test_alphazero_plays_on_just_the_boards_that_have_a_network(name):
    assert KINDS[name].sizes == tuple(shipped_by_size(name))
    for size, folder in shipped_by_size(name).items():
        assert sum(file.stat().st_size for file in folder.iterdir()) < 5e6
        assert (folder / "README.md").read_text("utf-8").startswith(f"# `{name}` on {size}x{size}")
        assert list(fingerprint(parse_spec(name), size)) == ["network"]
    with pytest.raises(InputError, match=rf"{name} plays on 6x6.*, but the board is 4x4"):
        make_agent(name).act(Position.initial(4))


def test_the_shipped_alphazero_is_strong_and_search_makes_it_stronger():
    positions = [oracle.random_position(seed, 12, size=6) for seed in range(300)]
    table, alone, searching = (
        grade(spec, positions, workers=1)
        for spec in ("evaluation1", "alphazero", "alphazero:simulations=32")
    )
    assert table["mean_disc_loss"] / 2 > alone["mean_disc_loss"] > 1.5 * searching["mean_disc_loss"]
    assert alone["value_meaning"] == "margin"
    assert alone["value_error"] < 6
