"""The kinds of agent that play by a network."""

from dataclasses import replace

from agents.traits import Files, Kind, Range, Spec
from othello_env.play.players import Player


def _policy(spec: Spec, _: float | None) -> Player:
    from agents.players.policy import load_policy_player

    player = load_policy_player(spec.path if spec.argument else spec.name)
    return replace(player, temperature=spec.options.get("temperature", 0.0))


def _model_files(spec: Spec, size: int) -> Files:
    from agents.networks.files import files_of

    return files_of(spec.path if spec.argument else spec.name)


_POLICY = Kind(
    "", _policy, {"temperature": Range(0.0, 100.0)}, batch_size=256, sizes=(8,), files=_model_files
)
NETWORK_KINDS = {
    "ppo": replace(_POLICY, summary="The shipped policy trained by PPO"),
    "distilled": replace(_POLICY, summary="The shipped policy distilled from the solver"),
    "model": replace(_POLICY, summary="A policy that `othello train` saved", argument="PATH"),
}
