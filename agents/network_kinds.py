"""The kinds of agent that play by a network."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from agents.traits import Files, Kind, Options, Range, Spec
from othello_env.play.players import Player

if TYPE_CHECKING:
    from agents.players.policy import PolicyPlayer

_OPTIONS: Options = {"temperature": Range(0.0, 100.0), "simulations": Range(0, 100_000)}


def _source(spec: Spec) -> str | Path:
    return spec.path if spec.argument else spec.name


def _loaded(spec: Spec, size: int = 8) -> "PolicyPlayer":
    from agents.players.policy import load_policy_player

    return replace(load_policy_player(_source(spec), size), **spec.own_options)


def _alphazero(spec: Spec, _: float | None) -> Player:
    from agents.networks.files import shipped_alphazeros
    from agents.players.policy import PolicyBySize

    return PolicyBySize({size: _loaded(spec, size) for size in shipped_alphazeros()})


def _model_files(spec: Spec, size: int) -> Files:
    from agents.networks.files import files_of

    return files_of(_source(spec), size)


_ANY_SIZE = Kind("", lambda spec, _: _loaded(spec), _OPTIONS, batch_size=256, files=_model_files)
_8X8 = replace(_ANY_SIZE, sizes=(8,))
NETWORK_KINDS = {
    "ppo": replace(_8X8, summary="The shipped policy trained by PPO"),
    "distilled": replace(_8X8, summary="The shipped policy distilled from the solver"),
    "alphazero": replace(
        _ANY_SIZE,
        summary="The shipped network trained by AlphaZero",
        build=_alphazero,
        sizes=(6, 8),
    ),
    "model": replace(_ANY_SIZE, summary="A policy that `othello train` saved", argument="PATH"),
}
