"""Supervised learning of policy and value from the solver's scores and the search's estimates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from agents.networks.architecture import Architecture
from agents.networks.module import NetworkModule
from agents.training.config import DistillConfig
from agents.training.learner import derived_seed
from agents.training.teacher import Examples
from othello_env._runtime.files import Tensors
from othello_env.envs.symmetries import transform_boards, transform_masks
from othello_env.errors import InputError
from othello_env.game.symmetry import SYMMETRIES
from solvers.datasets.loader import load_dataset

# They are held in memory, at up to 147 bytes each.
MAX_DATASET_POSITIONS = 20_000_000
_BATCHES = 4  # the purpose of the seeds that draw them
_POSITIONS_AN_ADVANCE = {"mlp": 16_384, "ntuple": 16_384, "cnn": 2048, "graph": 4096}
_DISCS_A_LOGIT = 4
_WIDEST_OUTPUT_LAYER = 8  # Muon suits hidden layers, so a matrix this narrow stays with Adam


class DistillLearner:
    """Draws each batch at random from the datasets and from the teacher's games."""

    def __init__(
        self,
        config: DistillConfig,
        architecture: Architecture,
        device: torch.device,
        sources: list[Examples],
    ) -> None:
        self._config, self._device, self._sources = config, device, sources
        share = round(config.batch_size * config.dataset_share)
        mixed = len(sources) == 2
        self._counts = [share, config.batch_size - share] if mixed else [config.batch_size]
        self._steps = 0
        self.network = NetworkModule(architecture).to(device)
        self.optimisers = _optimisers(self.network, config)

    def resume(self, steps: int, memory: Tensors) -> None:
        """Batches follow from the step count, so there is nothing else to take back."""
        self._steps = steps

    def memory(self) -> Tensors:
        """Nothing."""
        return {}

    def advance(self, learning_rate: float) -> tuple[int, Mapping[str, float]]:
        """Learn from a few batches."""
        size = self._config.batch_size
        batches = max(1, _POSITIONS_AN_ADVANCE[self.network.architecture.kind] // size)
        rng = np.random.default_rng(derived_seed(self._config.seed, _BATCHES, self._steps))
        for optimiser in self.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
        policy_loss, value_loss = np.mean([self._learn(rng) for _ in range(batches)], axis=0)
        self._steps += batches * size
        return batches * size, {"policy_loss": float(policy_loss), "value_loss": float(value_loss)}

    def _learn(self, rng: np.random.Generator) -> tuple[float, float]:
        boards, move_scores, _ = Examples.joined(
            source.rows(rng.integers(len(source.boards), size=count))
            for source, count in zip(self._sources, self._counts, strict=True)
        )
        if not self.network.architecture.is_tied:  # tied weights see every symmetry at once
            symmetries = rng.integers(SYMMETRIES, size=len(boards))
            boards = transform_boards(boards, symmetries, self._config.size)
            move_scores = transform_masks(move_scores, symmetries)
        scores = torch.from_numpy(move_scores).to(self._device).float().nan_to_num(-torch.inf)
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self._config.bfloat16):
            logits, values = self.network(boards)
        loss, policy_loss, value_loss = _losses(self._config, logits, values, scores)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for optimiser in self.optimisers:
            optimiser.step()
        return policy_loss.item(), value_loss.item()

    def close(self) -> None:
        """Nothing is held open."""


def _optimisers(network: NetworkModule, config: DistillConfig) -> list[torch.optim.Optimizer]:
    """Adam, and with `config.muon` Muon for the hidden layers that are plain matrices."""
    matrices: list[torch.nn.Parameter] = []
    others: list[torch.nn.Parameter] = []
    for name, weight in network.stored.items():
        is_wide = weight.ndim == 2 and min(weight.shape) > _WIDEST_OUTPUT_LAYER
        is_hidden_matrix = is_wide and name != "tuples_table"
        (matrices if config.muon and is_hidden_matrix else others).append(weight)
    decay = config.weight_decay
    adam = torch.optim.AdamW(others, weight_decay=decay, betas=(0.9, 0.99), fused=True)
    if not matrices:
        return [adam]
    muon = torch.optim.Muon(matrices, weight_decay=decay, adjust_lr_fn="match_rms_adamw")
    return [adam, muon]


def _losses(config: DistillConfig, logits: Any, values: Any, scores: Any) -> tuple[Any, Any, Any]:
    """The whole loss, the policy's and the value's. An illegal action scores minus infinity."""
    best = scores.amax(1)
    policy = functional.cross_entropy(logits, (scores / config.temperature).softmax(1))
    value = functional.mse_loss(values, best / config.size**2)
    regret = (logits.softmax(1) * (best[:, None] - scores).nan_to_num(posinf=0)).sum(1).mean()
    legal = scores.isfinite()
    errors = (_DISCS_A_LOGIT * logits - scores).where(legal, 0)
    errors = (errors - (errors.sum(1) / legal.sum(1))[:, None])[legal]
    gaps = functional.smooth_l1_loss(errors, torch.zeros_like(errors), beta=_DISCS_A_LOGIT)
    extras = config.value_weight * value + config.regret_weight * regret + config.gap_weight * gaps
    return policy + extras, policy, value


def dataset_examples(config: DistillConfig) -> list[Examples]:
    """The train splits of the datasets, as one source or none."""
    parts, count = [], 0
    for folder in config.datasets:
        for batch in load_dataset(folder, "train", batch_size=65_536, size=config.size):
            parts.append(Examples(batch.boards, batch.move_labels.astype(np.float16), batch.exact))
            count += len(batch.boards)
            if count > MAX_DATASET_POSITIONS:
                raise InputError(f"the datasets hold over {MAX_DATASET_POSITIONS:,} positions")
    if config.datasets and not parts:
        raise InputError(f"{', '.join(config.datasets)}: the train split is empty")
    return [Examples.joined(parts)] if parts else []
