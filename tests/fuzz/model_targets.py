"""Models, training runs and Stable-Baselines3 archives."""

import importlib.util
import io
import json
import shutil
import zipfile

import numpy as np

from agents import make_agent
from agents.training.settings import METHODS, AlphaZeroSettings, read_config
from othello_env import InputError, Position
from othello_env._runtime.files import read_tensors, write_tensors
from tests.fuzz.harness import SAMPLES, Target, in_sample


def plays(path):
    agent = make_agent(f"model:{path}")
    start = Position.initial(*agent.sizes)
    assert agent.act(start) in start.legal_moves()


def config(method):
    def check(folder):
        METHODS[method].from_chosen(read_config(folder / "config.json", method).chosen)

    return check


def behind_a_true_checksum(sample, name, kind, check):
    """A target for a tensor file's header and its arrays' shapes, given as JSON."""
    tensors, header = read_tensors(SAMPLES / sample / name, kind, 2, "")

    def rewritten(data, folder):
        shutil.copytree(SAMPLES / sample, folder, dirs_exist_ok=True)
        try:
            new_header, shapes = json.loads(data)
            assert all(0 <= np.prod(shape, dtype=float) < 1e6 for shape in shapes.values())
            arrays = {key: np.resize(tensors.get(key, 0.0), shapes[key]) for key in shapes}
            write_tensors(folder / name, arrays, new_header)
        except Exception as error:
            raise InputError("no tensor file can hold this") from error
        check(folder)

    shapes = {key: array.shape for key, array in tensors.items()}
    return Target(rewritten, [json.dumps([header, shapes]).encode()])


def checkpoint(folder, size=8):
    import torch

    from agents.networks.module import NetworkModule
    from agents.training.checkpoints import load_checkpoint

    stored = load_checkpoint(folder, size)
    json.dumps(stored.state.history, allow_nan=False, ensure_ascii=False).encode()
    network = NetworkModule(stored.architecture)
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    return network, optimiser, stored.restore(network, [optimiser])


def replay(folder):
    from agents.training.alphazero import _learn
    from agents.training.checkpoints import unprefixed
    from agents.training.selfplay import Experience

    network, optimiser, memory = checkpoint(folder, size=4)
    columns = unprefixed("replay", memory)
    if columns.pop("unlearned", 0):
        settings, rng = AlphaZeroSettings(size=4, batch_size=4), np.random.default_rng(0)
        _learn(settings, network, optimiser, Experience(**columns), 1, rng)


def examples(folder):
    from agents.training.teacher import read_shard

    scored = read_shard(folder / "examples" / "games-0-0.safetensors", 8)
    assert scored.move_scores.shape == (len(scored), 65)


def archives():
    """Targets for a whole archive, and for its description alone."""
    import torch

    layers = {"mlp_extractor.policy_net.0": (1, 192), "action_net": (65, 1)}
    state = {f"{name}.weight": torch.ones(shape) for name, shape in layers.items()}
    state |= {f"{name}.bias": torch.ones(shape[0]) for name, shape in layers.items()}
    torch.save(state, weights := io.BytesIO())
    activation = "<class 'torch.nn.modules.activation.ReLU'>"
    data = {
        "policy_class": {"__module__": "sb3_contrib.common.maskable.policies"},
        "policy_kwargs": {"activation_fn": activation},
        "observation_space": {"_shape": [3, 8, 8]},
    }
    description = json.dumps(data).encode()

    def zipped(data):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("data", data)
            archive.writestr("policy.pth", weights.getvalue())
        return content.getvalue()

    def whole(data, folder):
        (folder / "model.zip").write_bytes(data)
        plays(folder / "model.zip")

    return {
        "sb3-archive": Target(whole, [zipped(description)]),
        "sb3-data": Target(lambda data, folder: whole(zipped(data), folder), [description]),
    }


TARGETS = {
    "model-description": in_sample("training-run", "model.json", plays),
    "model-file": in_sample("training-run", "model.safetensors", plays),
    "model-tensors": behind_a_true_checksum(
        "training-run", "model.safetensors", "othello-model", plays
    ),
    "model-table": behind_a_true_checksum(
        "distilling-run-v2", "model.safetensors", "othello-model", plays
    ),
    "model-description-2": in_sample("alphazero-run", "model.json", plays),
    "alphazero-config": in_sample("alphazero-run", "config.json", config("alphazero")),
    "chosen-config": in_sample("alphazero-run-v3", "config.json", config("alphazero")),
    "ppo-config": in_sample("training-run", "config.json", config("ppo")),
    "distill-config": in_sample("distilling-run", "config.json", config("distill")),
}
if importlib.util.find_spec("torch"):
    TARGETS |= archives()
    TARGETS["checkpoint"] = behind_a_true_checksum(
        "training-run", "checkpoint.safetensors", "othello-checkpoint", checkpoint
    )
    TARGETS["replay"] = behind_a_true_checksum(
        "alphazero-run", "checkpoint.safetensors", "othello-checkpoint", replay
    )
    TARGETS["examples"] = behind_a_true_checksum(
        "distilling-run", "examples/games-0-0.safetensors", "othello-examples", examples
    )
