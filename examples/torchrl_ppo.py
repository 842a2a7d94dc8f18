"""Train a masked PPO policy on 6x6 with TorchRL, and play it against `random`.

pip install torchrl
python examples/torchrl_ppo.py
"""

import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.envs import GymEnv
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import othello_env  # noqa: F401 (registers Othello-v0)
from agents import Tournament, network_agent, run_tournament

env = GymEnv("Othello-v0", size=6, observation="dict", categorical_action_encoding=True)
net, value = (
    nn.Sequential(nn.Flatten(-3), nn.Linear(108, 128), nn.ReLU(), nn.Linear(128, outputs))
    for outputs in (37, 1)
)
actor = ProbabilisticActor(
    TensorDictModule(net, ["observations"], ["logits"]),
    in_keys={"logits": "logits", "mask": "action_mask"},
    distribution_class=lambda logits, mask: MaskedCategorical(logits, mask=mask.bool()),
    return_log_prob=True,
    default_interaction_type="random",
)
critic = ValueOperator(value, ["observations"])
loss, advantage = ClipPPOLoss(actor, critic), GAE(gamma=1, lmbda=0.9, value_network=critic)
optimizer = torch.optim.Adam(loss.parameters(), 3e-3)
for _ in range(30):
    with torch.no_grad():
        steps = advantage(env.rollout(1000, actor, break_when_any_done=False))
    for _ in range(8):
        terms = loss(steps)
        optimizer.zero_grad()
        (terms["loss_objective"] + terms["loss_critic"]).backward()
        optimizer.step()

players = {"torchrl": network_agent(net), "random": "random"}
print(f"Score: {run_tournament(Tournament(players, games=500, size=6)).matches[0].score:.1%}")
