"""Supervised learning of policy and value from the solver's scores and the search's estimates."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from agents.networks.module import NetworkModule
from agents.training.run import TrainingRun
from agents.training.settings import DistillSettings, Purpose
from agents.training.teacher import dataset_positions, teacher_positions
from othello_env._runtime.progress import Stopwatch
from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.errors import InputError
from othello_env.game.symmetry import SYMMETRIES
from solvers.results import ScoredPositions

_POSITIONS_PER_UPDATE = {"mlp": 16_384, "ntuple": 16_384, "cnn": 2048, "graph": 4096}
_DISCS_PER_LOGIT = 4
_WIDEST_OUTPUT_LAYER = 8  # Muon suits hidden layers, so a matrix this narrow stays with Adam


def train_distill(settings: DistillSettings, run: TrainingRun) -> dict[str, Any]:
    """Each update learns from a few random batches of the datasets and the teacher's games."""
    if not settings.datasets and not settings.teacher_games:
        raise InputError("there is nothing to learn from: give a dataset, or teacher_games")
    sources = [dataset_positions(settings)] if settings.datasets else []

    with run.open() as folder:
        if settings.teacher_games:
            watch = Stopwatch(run.state.totals, "label_")
            sources.append(teacher_positions(settings, folder, run.progress))
            watch.lap()
        network = NetworkModule(run.architecture).to(run.device)
        optimisers = _optimisers(settings, network)
        run.start(network, optimisers)
        batches = max(1, _POSITIONS_PER_UPDATE[run.architecture.kind] // settings.batch_size)

        while run.goes_on():
            rng = np.random.default_rng(settings.seed_for(Purpose.DISTILL_BATCHES, run.state.steps))
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = run.learning_rate
            losses = {"policy_loss": 0.0, "value_loss": 0.0}
            for _ in range(batches):
                # 1. Draw a batch. An illegal action scores minus infinity.
                batch = _draw_batch(settings, sources, rng)
                boards, move_scores = batch.positions.boards.copy(), batch.move_scores
                if not run.architecture.is_tied:  # tied weights see every symmetry at once
                    symmetries = rng.integers(SYMMETRIES, size=len(boards))
                    boards = transform_boards(boards, symmetries, settings.size)
                    move_scores = transform_masks(move_scores, symmetries)
                scores = torch.from_numpy(move_scores).to(run.device).float().nan_to_num(-torch.inf)

                # 2. Compare the network's answers with the scores.
                with torch.autocast(run.device.type, torch.bfloat16, enabled=settings.bfloat16):
                    logits, values = network(boards)
                loss, policy_loss, value_loss = _losses(settings, logits, values, scores)
                losses["policy_loss"] += policy_loss.item() / batches
                losses["value_loss"] += value_loss.item() / batches

                # 3. Take a step.
                network.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                for optimiser in optimisers:
                    optimiser.step()
            run.record(batches * settings.batch_size, losses, memory={})
        return run.finish()


def _optimisers(settings: DistillSettings, network: NetworkModule) -> list[torch.optim.Optimizer]:
    """Adam, and with `settings.muon` Muon for the hidden layers that are plain matrices."""
    matrices, others = [], []
    for name, weight in network.stored.items():
        is_wide = weight.ndim == 2 and min(weight.shape) > _WIDEST_OUTPUT_LAYER
        if settings.muon and is_wide and name != "tuples_table":
            matrices.append(weight)
        else:
            others.append(weight)
    decay = settings.weight_decay
    adam = torch.optim.AdamW(others, weight_decay=decay, betas=(0.9, 0.99), fused=True)
    if not matrices:
        return [adam]
    return [adam, torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw")]


def _draw_batch(
    settings: DistillSettings, sources: list[ScoredPositions], rng: np.random.Generator
) -> ScoredPositions:
    counts = [settings.batch_size]
    if len(sources) == 2:
        from_datasets = round(settings.batch_size * settings.dataset_share)
        counts = [from_datasets, settings.batch_size - from_datasets]
    return ScoredPositions.joined(
        source[rng.integers(len(source), size=count)]
        for source, count in zip(sources, counts, strict=True)
    )


def _losses(
    settings: DistillSettings, logits: Tensor, values: Tensor, scores: Tensor
) -> tuple[Any, Any, Any]:
    """The whole loss, the policy's and the value's."""
    best = scores.amax(1)
    policy = functional.cross_entropy(logits, (scores / settings.temperature).softmax(1))
    value = functional.mse_loss(values, best / settings.size**2)
    # That target counts every poor move alike, so add the discs that the policy expects to lose.
    regret = (logits.softmax(1) * (best[:, None] - scores).nan_to_num(posinf=0)).sum(1).mean()
    # The gaps between the logits learn those between the scores, so that every label counts.
    legal = scores.isfinite()
    errors = (_DISCS_PER_LOGIT * logits - scores).where(legal, 0)
    errors = (errors - (errors.sum(1) / legal.sum(1))[:, None])[legal]
    gaps = functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=_DISCS_PER_LOGIT)
    extras = (
        settings.value_weight * value + settings.regret_weight * regret + settings.gap_weight * gaps
    )
    return policy + extras, policy, value
