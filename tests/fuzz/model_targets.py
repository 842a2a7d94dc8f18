"""Models, training runs and Stable-Baselines3 archives."""

import importlib.util
import io
import json
import shutil
import zipfile

import numpy as np

from agents import make_agent
from agents.training.config import CONFIGS, AlphaZeroConfig, DistillConfig, read_config
from othello_env import InputError, Position
from othello_env._runtime.files import read_tensors, write_tensors
from tests.fuzz.harness import SAMPLES, Target, in_sample


def plays(path):
    agent = make_agent(f"model:{path}")
    start = Position.initial(*agent.sizes)
    assert agent.act(start) in start.legal_moves()


def config(folder):
    method, settings = read_config(folder / "config.json")
    CONFIGS.get(str(method), DistillConfig).from_settings(settings)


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


def checkpoint(folder):
    import torch

    from agents.training.checkpoints import load_checkpoint
    from agents.training.distill import DistillLearner

    stored = load_checkpoint(folder)
    stored.restore(DistillLearner(DistillConfig(), stored.architecture, torch.device("cpu"), []))
    json.dumps(stored.headway.history, allow_nan=False, ensure_ascii=False).encode()


def replay(folder):
    import torch

    from agents.training.alphazero import AlphaZeroLearner
    from agents.training.checkpoints import load_checkpoint

    stored = load_checkpoint(folder)
    config = AlphaZeroConfig(size=stored.architecture.size, batch_size=4)
    stored.restore(
        learner := AlphaZeroLearner(config, stored.architecture, torch.device("cpu"), None)
    )
    if learner._unlearned:
        learner._learn_batch(np.random.default_rng(0))


def examples(folder):
    from agents.training.teacher import teacher_examples

    config = DistillConfig(teacher_games=1, threads=1)
    boards, scores, _ = teacher_examples(config, folder / "examples", lambda *_: None)
    assert scores.shape == (len(boards), 65)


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
    "alphazero-config": in_sample("alphazero-run", "config.json", config),
    "ppo-config": in_sample("training-run", "config.json", config),
    "distill-config": in_sample("distilling-run", "config.json", config),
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
