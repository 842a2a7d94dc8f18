"""The networks as a policy for sb3-contrib's MaskablePPO."""

from typing import Any

import gymnasium
import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from agents.networks.architecture import Architecture
from agents.networks.features import boards_in
from agents.networks.module import NetworkModule
from othello_env.errors import InputError
from othello_env.game.squares import SIZES

_SIZE_OF: dict[object, int] = {(3, size, size): size for size in SIZES}


class OthelloPolicy(MaskableActorCriticPolicy):
    """The policy of `othello train ppo`, for `MaskablePPO(OthelloPolicy, env)` on `Othello-v0`.

    `policy_kwargs` may give `network` (`mlp`, `ntuple`, `cnn` or `graph`), `width`, `depth` and
    `features`. The board's size is the env's.
    """

    def __init__(
        self,
        observation_space: gymnasium.Space[Any],
        action_space: gymnasium.Space[Any],
        lr_schedule: Any,
        network: str = "mlp",
        width: int | None = None,
        depth: int | None = None,
        features: bool = True,
        **others: Any,
    ) -> None:
        size = _SIZE_OF.get(observation_space.shape)
        if size is None:
            raise InputError(
                f"expected Othello-v0's binary or box observations, not {observation_space}"
            )
        architecture = Architecture.sized(network, width, depth, features, size)
        own: dict[str, Any] = {
            "net_arch": [],
            "ortho_init": False,
            "features_extractor_class": _Extractor,
            "features_extractor_kwargs": {"architecture": architecture},
        }
        super().__init__(observation_space, action_space, lr_schedule, **(own | others))

    @property
    def network(self) -> NetworkModule:
        """The whole network; the rest of the policy has no weights."""
        assert isinstance(self.features_extractor, _Extractor)
        return self.features_extractor.network

    def _build(self, lr_schedule: Any) -> None:
        self._build_mlp_extractor()
        self.value_net = _LastColumn()  # type: ignore[assignment]
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Any:
        return _LegalActions(latent_pi[:, :-1])


class _Extractor(BaseFeaturesExtractor):
    """Gives the logits and then the value."""

    def __init__(self, observation_space: gymnasium.Space[Any], architecture: Architecture) -> None:
        super().__init__(observation_space, architecture.size**2 + 2)
        self.network = NetworkModule(architecture)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        logits, values = self.network(boards_in(observations.flatten(2).cpu().numpy()))
        return torch.cat([logits, values[:, None]], dim=1)


class _LastColumn(torch.nn.Module):
    def forward(self, latent: torch.Tensor) -> torch.Tensor:
        return latent[:, -1:]


class _LegalActions:
    """sb3-contrib's masked distribution, less the passes that validate and renormalise it."""

    def __init__(self, logits: torch.Tensor) -> None:
        self._logits = logits

    def apply_masking(self, masks: Any) -> None:
        if masks is not None:
            allowed = torch.as_tensor(masks, device=self._logits.device).reshape(
                -1, self._logits.shape[1]
            )
            self._logits = self._logits.masked_fill(allowed == 0, -1e8)

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        return self._logits.log_softmax(1).gather(1, actions[:, None])[:, 0]

    def entropy(self) -> torch.Tensor:
        return -(self._logits.softmax(1) * self._logits.log_softmax(1)).sum(1)

    def get_actions(self, deterministic: bool = False) -> torch.Tensor:
        return self.mode() if deterministic else self.sample()

    def mode(self) -> torch.Tensor:
        return self._logits.argmax(1)

    def sample(self) -> torch.Tensor:
        # The first action whose running sum reaches a draw from (0, total] is never an illegal one.
        sums = self._logits.softmax(1).cumsum(1)
        draws = (1 - torch.rand_like(sums[:, :1])) * sums[:, -1:]
        return torch.searchsorted(sums, draws)[:, 0]

    @property
    def distribution(self) -> torch.distributions.Categorical:
        return torch.distributions.Categorical(logits=self._logits)
