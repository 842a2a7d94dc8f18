"""Your own torch network learns 6x6 from `tree_search`, and is graded against perfect play.

pip install -e ".[train]"
python examples/alphazero_from_scratch.py --rounds 60
"""

import argparse

import numpy as np
import torch
from torch import nn

from agents import grade, network_agent, tree_search
from othello_env import PositionBatch, transform_masks, transform_observations

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("--rounds", type=int, default=60)
parser.add_argument("--games", type=int, default=256, help="in each round")
arguments = parser.parse_args()
rng = np.random.default_rng(0)
torch.manual_seed(0)
hidden = nn.Flatten(), nn.Linear(3 * 36, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
network = nn.Sequential(*hidden, nn.Linear(256, 37 + 1))
optimiser = torch.optim.Adam(network.parameters(), 0.002)


def evaluate(observations, masks):
    """The logits of the 37 actions, and the mover's final margin over the 36 squares."""
    outputs = network(torch.from_numpy(observations).float())
    return outputs[:, :37].masked_fill(torch.from_numpy(masks == 0), -1e9), outputs[:, 37].tanh()


def self_play():
    """Every position of some games, with the search's policy and the game's result."""
    batch, plies = PositionBatch.initial(arguments.games, size=6), []
    while (going := ~batch.is_over).any():
        seed = int(rng.integers(2**32))
        found = tree_search(batch, evaluate, 16, seed=seed, exact=8, value="margin")
        plies.append((going, batch.observations, batch.masks, found.policy, batch.black_to_move))
        batch = batch.play(found.actions)
    going, observations, masks, policies, black = map(np.array, zip(*plies, strict=True))
    results = np.where(black == batch.black_to_move, 1, -1) * batch.final_scores / 36
    return observations[going], masks[going], policies[going], results[going].astype(np.float32)


def learn(observations, masks, policies, results):
    for rows in rng.integers(len(results), size=(len(results) // 64, 256)):
        symmetries = rng.integers(8, size=len(rows))
        shown = transform_observations(observations[rows], symmetries)
        logits, values = evaluate(shown, transform_masks(masks[rows], symmetries))
        wanted = torch.from_numpy(transform_masks(policies[rows], symmetries))
        value_loss = nn.functional.mse_loss(values, torch.from_numpy(results[rows]))
        optimiser.zero_grad()
        (nn.functional.cross_entropy(logits, wanted) + 4 * value_loss).backward()
        optimiser.step()


agent = network_agent(evaluate, value="margin")
for done in range(arguments.rounds + 1):
    if done:
        learn(*self_play())
    if done % 10 == 0 or done == arguments.rounds:
        print(f"round {done}: {grade(agent, 'six')['mean_disc_loss']:.2f} discs lost per move")
