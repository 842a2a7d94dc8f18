import io
import zipfile

import gymnasium as gym
import numpy as np
import pytest

from agents import grade, load_suite, make_agent
from othello_env import InputError, PositionBatch, sb3_vec_env
from othello_env.game.boards import as_boards, masks_of, observations_of
from tests import oracle
from tests.support import ROOT

sb3_contrib = pytest.importorskip("sb3_contrib")
import stable_baselines3 as sb3  # noqa: E402
import torch  # noqa: E402

POSITIONS = [oracle.random_position(seed, 2 + 2 * seed) for seed in range(28)]
OBSERVATIONS, MASKS = observations_of(as_boards(POSITIONS), 8), masks_of(as_boards(POSITIONS), 8)


def moves_of(path):
    return list(map(make_agent(f"model:{path}").act, POSITIONS))


def assert_same_values(model, folder, shown, batch):
    theirs = model.policy.predict_values(model.policy.obs_to_tensor(shown)[0]).detach()[:, 0]
    ours = make_agent(f"model:simulations=2:{folder / 'model.zip'}").evaluate(batch)[1]
    np.testing.assert_allclose(ours, theirs.clamp(-1, 1).numpy(), atol=1e-5)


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
    assert_same_values(model, tmp_path, OBSERVATIONS, PositionBatch(POSITIONS))
    network = make_agent(f"model:{tmp_path / 'model.zip'}").network
    assert network.unmasked_actions(PositionBatch(POSITIONS)) is None
    reloaded = sb3_contrib.MaskablePPO.load(tmp_path / "model.zip")
    assert (
        reloaded.predict(OBSERVATIONS, action_masks=MASKS, deterministic=True)[0].tolist()
        == expected
    )


def test_a_dqn_plays_its_best_legal_action(tmp_path):
    model = sb3.DQN("MlpPolicy", gym.make("Othello-v0"), buffer_size=10, seed=0, device="cpu")
    model.save(tmp_path / "dqn.zip")
    network = make_agent(f"model:{tmp_path / 'dqn.zip'}").network
    predicted = model.predict(OBSERVATIONS, deterministic=True)[0]
    assert np.array_equal(network.unmasked_actions(PositionBatch(POSITIONS)), predicted)
    values = model.q_net(torch.tensor(OBSERVATIONS)).detach().numpy()
    assert (
        moves_of(tmp_path / "dqn.zip") == np.where(MASKS, values, -np.inf).argmax(axis=1).tolist()
    )
    assert make_agent(f"model:{tmp_path / 'dqn.zip'}").evaluate(POSITIONS)[1] is None
    with pytest.raises(InputError, match=r"dqn\.zip has no value head"):
        make_agent(f"model:simulations=8:{tmp_path / 'dqn.zip'}")


def trained(path, env, policy="MlpPolicy", **arguments):
    model = sb3_contrib.MaskablePPO(policy, env, n_steps=64, policy_kwargs=arguments, seed=0)
    model.learn(64).save(path / "model.zip")
    return model


def wrapped(change, shape):
    space = gym.spaces.Box(0, 1, shape, np.int8)
    return gym.wrappers.TransformObservation(gym.make("Othello-v0"), change, space)


@pytest.mark.parametrize("extractor", [False, True])
@pytest.mark.parametrize("form", ["binary", "box", "dict"])
def test_each_form_of_observation_plays_its_own_moves(tmp_path, form, extractor):
    from agents import OthelloFeatures

    arguments = {"features_extractor_class": OthelloFeatures} if extractor else {}
    policy = "MultiInputPolicy" if form == "dict" else "CnnPolicy" if extractor else "MlpPolicy"
    model = trained(tmp_path, gym.make("Othello-v0", observation=form), policy, **arguments)
    shown = {"observations": OBSERVATIONS, "action_mask": MASKS} if form == "dict" else OBSERVATIONS
    expected = model.predict(shown, action_masks=MASKS, deterministic=True)[0].tolist()
    assert moves_of(tmp_path / "model.zip") == expected


@pytest.mark.parametrize("shape", [(8, 8, 3), (192,)])
def test_the_pettingzoo_layout_plays_its_own_moves(tmp_path, shape):
    model = trained(tmp_path, wrapped(lambda o: o.transpose(1, 2, 0).reshape(shape), shape))
    shown = OBSERVATIONS.transpose(0, 2, 3, 1).reshape(-1, *shape)
    expected = model.predict(shown, action_masks=MASKS, deterministic=True)[0].tolist()
    assert moves_of(tmp_path / "model.zip") == expected


@pytest.mark.parametrize("algorithm", [sb3.PPO, sb3.A2C, sb3.DQN])
def test_the_features_serve_any_algorithm_and_stacked_frames(tmp_path, algorithm):
    from agents import OthelloFeatures

    options = {"policy_kwargs": {"features_extractor_class": OthelloFeatures}, "device": "cpu"}
    options |= {sb3.PPO: {"n_steps": 32}, sb3.DQN: {"buffer_size": 200}}.get(algorithm, {})
    envs = sb3_vec_env(2, illegal="replace", observation="box")
    algorithm("CnnPolicy", envs, **options).learn(128).save(tmp_path / "model.zip")
    chosen = algorithm.load(tmp_path / "model.zip").predict(OBSERVATIONS, deterministic=True)[0]
    legal = MASKS[np.arange(len(chosen)), chosen] == 1
    assert np.array_equal(np.array(moves_of(tmp_path / "model.zip"))[legal], chosen[legal])
    vec_env = sb3.common.vec_env
    stacked = vec_env.VecNormalize(vec_env.VecFrameStack(envs, 2, channels_order="first"))
    assert algorithm("CnnPolicy", stacked, **options).learn(64).num_timesteps >= 64


class Softsign(sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, activation_fn=torch.nn.Softsign, **kwargs)


@pytest.mark.parametrize(
    "case", ["net_arch", "subclass", "other planes", "normalised", "saved again", "rescaled"]
)
def test_what_would_play_otherwise_is_refused(tmp_path, case):
    from agents import OthelloPolicy

    env = gym.make("Othello-v0", observation="box")
    if case == "net_arch":
        trained(tmp_path, env, OthelloPolicy, net_arch=[66], width=8)
    elif case == "subclass":
        trained(tmp_path, env, Softsign)
    elif case == "other planes":
        trained(tmp_path, wrapped(lambda planes: planes[::-1], (3, 8, 8)))
    elif case == "rescaled":
        env = gym.wrappers.RescaleObservation(env, np.float32(-1), np.float32(1))
        sb3.PPO("MlpPolicy", env, device="cpu").save(tmp_path / "model.zip")
    else:
        envs = sb3.common.vec_env.VecNormalize(sb3_vec_env(1, observation="box"))
        model = trained(tmp_path, envs)
        if case == "saved again":
            model.load(tmp_path / "model.zip", envs).save(tmp_path / "model.zip")
    with pytest.raises(InputError, match="python:MODULE:NAME"):
        moves_of(tmp_path / "model.zip")


def test_the_policys_distribution_samples_and_has_a_mode(tmp_path):
    from agents import OthelloPolicy

    model = trained(tmp_path, gym.make("Othello-v0"), OthelloPolicy, width=8)
    distribution = model.policy.get_distribution(torch.tensor(OBSERVATIONS), MASKS)
    assert distribution.mode().tolist() == moves_of(tmp_path / "model.zip")
    draws = np.array([distribution.sample().numpy() for _ in range(20)])
    assert MASKS[np.arange(len(MASKS)), draws].all()
    assert (draws != draws[0]).any()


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


@pytest.mark.parametrize(("version", "opens"), [("2.9.1+cpu", False), ("2.10.0a0", True)])
def test_an_archive_is_opened_only_by_a_torch_with_a_safe_loader(monkeypatch, version, opens):
    monkeypatch.setattr(torch, "__version__", version)
    spec = f"model:{ROOT / 'tests/samples/objects-v1/policy.zip'}"
    if opens:
        assert make_agent(spec).sizes == (8,)
    else:
        monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("opened"))
        with pytest.raises(InputError, match=r"torch 2\.9\.1.*torch>=2\.10"):
            make_agent(spec)


def test_the_example_in_the_manual_runs(tmp_path, monkeypatch, capsys):
    page = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.rpartition("```python\n")[2].partition("```")[0], {})
    assert int(capsys.readouterr().out) in (19, 26, 37, 44)


@pytest.mark.parametrize(
    ("size", "form", "kind"),
    [(4, "binary", "stock"), (6, "dict", "stock"), (6, "box", "features"), (6, "binary", "ntuple")],
)
def test_an_archive_of_a_small_board_plays_its_own_moves(tmp_path, size, form, kind):
    from agents import OthelloFeatures, OthelloPolicy

    separate = {"features_extractor_class": OthelloFeatures, "share_features_extractor": False}
    policy, arguments = {
        "stock": ("MultiInputPolicy" if form == "dict" else "MlpPolicy", {}),
        "features": ("CnnPolicy", separate),
        "ntuple": (OthelloPolicy, {"network": "ntuple", "width": 8}),
    }[kind]
    env = gym.make("Othello-v0", size=size, observation=form)
    model = trained(tmp_path, env, policy, **arguments)
    batch = PositionBatch(oracle.random_position(seed, 1 + seed, size) for seed in range(12))
    shown = batch.observations
    shown = {"observations": shown, "action_mask": batch.masks} if form == "dict" else shown
    expected = model.predict(shown, action_masks=batch.masks, deterministic=True)[0].tolist()
    assert list(map(make_agent(f"model:{tmp_path / 'model.zip'}").act, batch)) == expected
    assert_same_values(model, tmp_path, shown, batch)
    with pytest.raises(InputError, match=f"plays on {size}x{size}, but the board is 8x8"):
        moves_of(tmp_path / "model.zip")


def test_a_model_without_masks_is_graded_on_how_often_its_own_move_is_legal(tmp_path):
    model = sb3.PPO("MlpPolicy", gym.make("Othello-v0", size=6), seed=0, device="cpu")
    model.save(tmp_path / "ppo.zip")
    suite = load_suite("six")[:200]
    predicted = model.predict(suite.positions.observations, deterministic=True)[0]
    report = grade(f"model:{tmp_path / 'ppo.zip'}", suite)
    own_rate = suite.positions.masks[np.arange(200), predicted].mean()
    assert report["unmasked_legal_rate"] == pytest.approx(own_rate)
    assert own_rate < report["legal_rate"] == 1
