import io
import zipfile

import gymnasium as gym
import numpy as np
import pytest

from agents import make_agent
from othello_env import InputError, sb3_vec_env
from othello_env.game.boards import as_boards, masks_of, observations_of
from tests import oracle
from tests.support import ROOT

sb3_contrib = pytest.importorskip("sb3_contrib")
import stable_baselines3 as sb3  # noqa: E402
import torch  # noqa: E402

POSITIONS = [oracle.random_position(seed, 2 + 2 * seed) for seed in range(28)]
OBSERVATIONS, MASKS = observations_of(as_boards(POSITIONS)), masks_of(as_boards(POSITIONS))


def moves_of(path):
    return list(map(make_agent(f"model:{path}").act, POSITIONS))


@pytest.mark.parametrize(
    ("own_policy", "arguments"),
    [
        (False, {}),
        *(
            (False, {"activation_fn": getattr(torch.nn, name), "net_arch": [16] * 6})
            for name in ("ReLU", "LeakyReLU", "ELU", "SiLU")
        ),
        (True, {"network": "cnn", "width": 8, "depth": 1}),
        (True, {"network": "graph", "width": 8, "depth": 2}),
        (True, {"width": 16, "depth": 3, "features": False}),
    ],
)
def test_a_trained_zip_plays_its_own_moves(tmp_path, own_policy, arguments):
    from agents import OthelloPolicy

    envs = sb3_vec_env(4, illegal="raise")
    policy = OthelloPolicy if own_policy else "MlpPolicy"
    model = sb3_contrib.MaskablePPO(
        policy, envs, n_steps=16, n_epochs=1, policy_kwargs=arguments, seed=0
    )
    model.learn(64).save(tmp_path / "model.zip")
    expected = model.predict(OBSERVATIONS, action_masks=MASKS, deterministic=True)[0].tolist()
    assert moves_of(tmp_path / "model.zip") == expected
    reloaded = sb3_contrib.MaskablePPO.load(tmp_path / "model.zip")
    assert (
        reloaded.predict(OBSERVATIONS, action_masks=MASKS, deterministic=True)[0].tolist()
        == expected
    )


def test_a_dqn_plays_its_best_legal_action(tmp_path):
    model = sb3.DQN("MlpPolicy", gym.make("Othello-v0"), buffer_size=10, seed=0, device="cpu")
    model.save(tmp_path / "dqn.zip")
    values = model.q_net(torch.tensor(OBSERVATIONS)).detach().numpy()
    assert (
        moves_of(tmp_path / "dqn.zip") == np.where(MASKS, values, -np.inf).argmax(axis=1).tolist()
    )


def test_a_model_of_another_env_or_with_its_own_code_is_explained(tmp_path):
    sb3.PPO("MlpPolicy", "CartPole-v1", device="cpu").save(tmp_path / "pole.zip")
    with pytest.raises(InputError, match="not an MlpPolicy on Othello-v0"):
        moves_of(tmp_path / "pole.zip")

    class Own(sb3.common.torch_layers.FlattenExtractor):
        pass

    arguments = {"features_extractor_class": Own}
    sb3.PPO("MlpPolicy", "Othello-v0", policy_kwargs=arguments, device="cpu").save(
        tmp_path / "own.zip"
    )
    with pytest.raises(InputError, match="python:MODULE:NAME"):
        moves_of(tmp_path / "own.zip")


def test_nothing_in_an_archive_is_run(tmp_path):
    class Toucher:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    torch.save({"action_net.weight": Toucher()}, weights := io.BytesIO())
    with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive:
        archive.writestr("data", "{}")
        archive.writestr("policy.pth", weights.getvalue())
    (tmp_path / "cut.zip").write_bytes((tmp_path / "model.zip").read_bytes()[:200])
    for name in ("model.zip", "cut.zip"):
        with pytest.raises(InputError, match="tensors alone"):
            moves_of(tmp_path / name)
    assert not (tmp_path / "touched").exists()


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.partition("```python\n")[2].partition("```")[0], {})
    assert int(capsys.readouterr().out) in (19, 26, 37, 44)
