"""AlphaZero: the network learns to predict its own tree search, and the games that it leads to."""

import functools
import math
from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from agents.networks.architecture import Network
from agents.networks.module import NetworkModule
from agents.training.checkpoints import prefixed, unprefixed
from agents.training.run import TrainingRun
from agents.training.selfplay import Experience, play_shard
from agents.training.settings import AlphaZeroSettings, Purpose
from agents.tree.search import require_room
from othello_env._runtime.executors import open_pool
from othello_env._runtime.threads import Threads, raise_if_cancelled
from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.errors import require_int
from othello_env.game.symmetry import SYMMETRIES


def train_alphazero(settings: AlphaZeroSettings, run: TrainingRun) -> dict[str, Any]:
    """Each update plays a round of games, and meanwhile learns from the rounds before it."""
    require_int("opening_plies", settings.opening_plies, 0, settings.size**2 - 5)
    # A game has the last move's tree and this one's, and each is twice the size for its kept part.
    require_room(settings.shard_games, settings.simulations, trees=4)

    with open_pool(settings.workers, settings.cluster) as pool, run.open():
        network = NetworkModule(run.architecture).to(run.device)
        optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=settings.weight_decay, betas=(0.9, 0.99), fused=True
        )
        stored = unprefixed("replay", run.start(network, [optimiser]))
        unlearned = int(stored.pop("unlearned", 0))  # the buffer's positions from the last round
        replay = Experience(**stored) if stored else Experience.empty(settings.size)

        while run.goes_on():
            # 1. Copy the weights for the games. On a processor NumPy plays faster than torch,
            # and a cluster's workers may lack torch.
            if run.device.type == "cpu" or pool.remote:
                player = Network(run.architecture, network.tensors())
            else:
                player = network.frozen()

            # 2. Play a round on the pool, while another thread learns from the buffer.
            steps, shards = run.state.steps, range(settings.shards)
            seeds = [settings.seed_for(Purpose.SELF_PLAY, steps, shard) for shard in shards]
            rng = np.random.default_rng(settings.seed_for(Purpose.REPLAY_BATCHES, steps))
            batches = math.ceil(settings.reuse * unlearned / settings.batch_size)
            optimiser.param_groups[0]["lr"] = run.learning_rate
            with Threads(1, "othello-learning") as thread:
                learning = thread.submit(_learn, settings, network, optimiser, replay, batches, rng)
                try:
                    play = functools.partial(play_shard, settings, player)
                    played = Experience.joined(pool.map(play, seeds))
                    losses = learning.result()
                finally:
                    thread.cancel.set()

            # 3. Add the round to the buffer, and forget the oldest positions.
            replay = Experience.joined([replay, played]).rows(slice(-settings.replay_size, None))
            unlearned = min(len(played.boards), settings.replay_size)
            memory = replay._asdict() | {"unlearned": np.array(unlearned, np.int64)}
            run.record(len(played.boards), losses, prefixed("replay", memory))
        return run.finish()


def _learn(
    settings: AlphaZeroSettings,
    network: NetworkModule,
    optimiser: torch.optim.Optimizer,
    replay: Experience,
    batches: int,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Learn from random batches of the buffer. Returns the mean losses."""
    torch.set_flush_denormal(True)  # each thread has its own setting
    device = next(network.parameters()).device
    losses: defaultdict[str, float] = defaultdict(float)
    for _ in range(batches):
        raise_if_cancelled()
        drawn = rng.integers(len(replay.boards), size=settings.batch_size)
        boards, policy, regrets, values = replay.rows(drawn)
        if not network.architecture.is_tied:  # tied weights see every symmetry at once
            symmetries = rng.integers(SYMMETRIES, size=len(boards))
            boards = transform_boards(boards, symmetries, settings.size)
            policy, regrets = (transform_masks(each, symmetries) for each in (policy, regrets))
        target_policy, costs, target_values = (
            torch.from_numpy(each).to(device).float() for each in (policy, regrets, values)
        )

        with torch.autocast(device.type, torch.bfloat16, enabled=settings.bfloat16):
            logits, predicted_values = network(boards)
        log_policy = logits.log_softmax(1)
        policy_loss = -(log_policy * target_policy).sum(1).mean()
        regret = (log_policy.exp() * costs).sum(1).mean()  # it tells a slip from a blunder
        value_loss = functional.mse_loss(predicted_values, target_values)
        loss = policy_loss + settings.regret_weight * regret + settings.value_weight * value_loss

        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        losses["policy_loss"] += policy_loss.item() / batches
        losses["value_loss"] += value_loss.item() / batches
    return losses
