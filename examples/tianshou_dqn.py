"""Train a masked DQN on 6x6 with Tianshou 2, and play it against `random`.

pip install tianshou
python examples/tianshou_dqn.py
"""

import gymnasium as gym
from gymnasium.wrappers import TransformObservation
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import othello_env  # noqa: F401 (registers Othello-v0)
from agents import Tournament, network_agent, run_tournament


def make_env():  # Tianshou looks for the keys obs and mask
    env = gym.make("Othello-v0", size=6, observation="dict")
    return TransformObservation(
        env, lambda seen: {"obs": seen["observations"], "mask": seen["action_mask"]}, None
    )


net = Net(state_shape=(3, 6, 6), action_shape=37, hidden_sizes=[128])
policy = DiscreteQLearningPolicy(model=net, action_space=make_env().action_space, eps_training=0.2)
dqn = DQN(
    policy=policy, optim=AdamOptimizerFactory(), n_step_return_horizon=4, target_update_freq=100
)
envs, buffer = DummyVectorEnv([make_env] * 32), VectorReplayBuffer(50_000, 32)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
        max_epochs=1,
        epoch_num_steps=60_000,
        collection_step_num_env_steps=320,
        update_step_num_gradient_steps_per_sample=0.02,
        batch_size=256,
    )
)

agent = network_agent(lambda observations, masks: net(observations)[0].detach())
players = {"tianshou": agent, "random": "random"}
print(f"Score: {run_tournament(Tournament(players, games=500, size=6)).matches[0].score:.1%}")
