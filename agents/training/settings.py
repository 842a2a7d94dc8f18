"""Each method's settings, and `config.json`. The string under a setting is its flag's help."""

import enum
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from msgspec import Meta, Struct, structs

from othello_env._runtime.files import checked, read_json
from othello_env._runtime.runs import FolderFormat
from othello_env._runtime.settings import checked_settings
from othello_env.errors import InputError, excerpt

_REMEDY = "Restore it from a copy, or give its folder as init to a run in a new one."
CONFIG = FolderFormat("config.json", "othello-training", 3, _REMEDY, key="settings")

_Count = Annotated[int, Meta(ge=1)]
_Weight = Annotated[float, Meta(ge=0)]
_Share = Annotated[float, Meta(ge=0, le=1)]
_Threads = Annotated[int, Meta(ge=1, le=1024)]


class Purpose(enum.IntEnum):
    """What a seed is for. Stored runs resume on these numbers."""

    ENVS = 1
    RIVALS = 2
    TEACHER = 3
    DISTILL_BATCHES = 4
    LIBRARIES = 5
    SELF_PLAY = 6
    REPLAY_BATCHES = 7


class Settings(Struct, frozen=True, kw_only=True):
    """What the methods share."""

    METHOD: ClassVar[str]
    DEFAULT_NETWORK: ClassVar[str] = "mlp"

    minutes: Annotated[float, Meta(ge=0.001)] | None = None
    """Learn for this long in all. Compiling, labelling and measuring are not counted."""
    steps: _Count | None = None
    """Learn for this many steps in all. With minutes, the default is no limit."""
    size: Literal[4, 6, 8] = 8
    """The board's size."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """Seed of everything random."""
    init: str | None = None
    """Start from a run's folder, or from a shipped network such as ppo. It decides the network."""
    network: Literal["mlp", "ntuple", "cnn", "graph"] | None = None
    """The kind of network: by default ntuple for alphazero, and otherwise mlp."""
    width: Annotated[int, Meta(ge=8)] | None = None
    """Units or channels in a layer: by default mlp 128, ntuple 256, cnn 32 and graph 96."""
    depth: _Count | None = None
    """Layers, blocks or rounds: by default mlp 2, ntuple 3, cnn 3 and graph 4."""
    features: bool | None = None
    """Whether the network sees Othello features beside the discs, as it does by default."""
    learning_rate: Annotated[float, Meta(ge=1e-9, le=10)] = 0.05
    """The first step size, which falls to zero in a straight line. With init it is 0.01."""
    batch_size: Annotated[int, Meta(ge=2, le=2**20)] = 1024
    """Positions in each step of the optimiser."""
    device: str = "auto"
    """A torch device, or auto for a GPU if there is one."""
    threads: _Threads | None = None
    """Torch's threads: by default every core for the cnn, and 1 for the others."""
    reports: Annotated[int, Meta(ge=1, le=10_000)] = 10
    """Points on the learning curve, after the first."""
    ladder: tuple[str, ...] = (
        "random",
        "greedy",
        "search:depth=1,exact=0,epsilon=0.25",
        "search:depth=1,exact=0",
    )
    """An opponent against which the curve is measured."""
    games: Annotated[int, Meta(ge=2, le=100_000)] = 200
    """Games against each of those opponents."""

    @classmethod
    def from_chosen(cls, chosen: Mapping[str, Any]) -> Self:
        """The chosen values, which have been checked, and the defaults that suit them."""
        if chosen.get("minutes") is not None:
            chosen = {"steps": None, **chosen}
        settings = cls(**chosen)
        return structs.replace(settings, **(settings.suited_defaults() | dict(chosen)))

    def suited_defaults(self) -> dict[str, Any]:
        """The defaults that differ from the usual ones, because of other settings."""
        return {} if self.init is None else {"learning_rate": 0.01}

    @property
    def value_meaning(self) -> str:
        """What the network's value learns: `margin` or `outcome`."""
        return "margin"

    def seed_for(self, purpose: Purpose, *place: int) -> int:
        """A seed unlike any other. Env i takes `seed + i`, so near seeds would share games."""
        sequence = np.random.SeedSequence(self.seed, spawn_key=(purpose.value, *place))
        return int(sequence.generate_state(1, np.uint64)[0] >> 1)


class PpoSettings(Settings, frozen=True, kw_only=True):
    """A step is one of the learner's moves."""

    METHOD = "ppo"

    steps: _Count | None = 3_000_000
    opponents: tuple[str, ...] = ("self",)
    """An agent, or self for the pool of snapshots. Several share the games equally."""
    pool_size: Annotated[int, Meta(ge=1, le=1000)] = 16
    """Snapshots of the weights that the pool keeps."""
    snapshot_every: _Count = 4
    """Updates between snapshots."""
    rivals: Annotated[int, Meta(ge=1, le=64)] = 1
    """Snapshots that play half of an update's self-play. The present weights play the rest."""
    opening_plies: Annotated[int, Meta(ge=0, le=59)] = 6
    """Random plies that begin a game: 4 on 6x6, and 2 on 4x4."""
    reward: Literal["outcome", "discs"] = "discs"
    """Reward the final margin in discs, or the outcome alone."""
    solve_at: Annotated[int, Meta(ge=0, le=36)] = 0
    """End games with the exact result at this many empties."""
    regret_at: Annotated[int, Meta(ge=0, le=36)] = 0
    """Solve every move made with this many empties or fewer."""
    regret_weight: _Weight = 0.0
    """Weight of the penalty for the discs that those moves lose."""
    envs: Annotated[int, Meta(ge=2, le=2**17)] = 1024
    """Games played side by side."""
    rollout: Annotated[int, Meta(ge=1, le=4096)] = 16
    """Steps in each of those games between updates."""
    epochs: Annotated[int, Meta(ge=1, le=100)] = 1
    """Passes over a rollout. New games cost less than a second pass."""
    gae_lambda: _Share = 0.85
    """Lambda of generalised advantage estimation."""
    clip_range: Annotated[float, Meta(ge=1e-6)] = 0.2
    """PPO's clipping of the ratio of probabilities."""
    entropy_weight: _Weight = 0.025
    """Weight of the policy's entropy in the loss."""
    value_weight: _Weight = 10.0
    """Weight of the value's squared error in the loss."""

    def suited_defaults(self) -> dict[str, Any]:
        return super().suited_defaults() | {"opening_plies": self.size - 2}

    @property
    def value_meaning(self) -> str:
        return "outcome" if self.reward == "outcome" else "margin"


class DistillSettings(Settings, frozen=True, kw_only=True):
    """A step is one position shown."""

    METHOD = "distill"

    steps: _Count | None = 6_000_000
    datasets: tuple[str, ...] = ()
    """The folder of a dataset whose train split, with any estimates, is also learned from."""
    dataset_share: _Share = 0.1
    """The datasets' share of each batch."""
    teacher_games: Annotated[int, Meta(ge=0, le=500_000)] = 15_000
    """Games that the teacher plays and labels: one per 400 steps, or 2,000 per minute."""
    teacher_depth: Annotated[int, Meta(ge=1, le=20)] = 4
    """Plies of the search that estimates the teacher's labels."""
    exact_at: Annotated[int, Meta(ge=0, le=24)] = 12
    """The teacher's labels are exact from this many empties."""
    greedy_share: _Share = 0.2
    """The share of the teacher's sides that play greedily, so that wipe-outs are learned."""
    temperature: Annotated[float, Meta(ge=0.01)] = 1.5
    """The policy's target is softmax(score / temperature), with scores in discs."""
    regret_weight: _Weight = 0.3
    """Weight of the discs that the policy expects to lose, which tells slips from blunders."""
    gap_weight: _Weight = 0.3
    """Weight of fitting the gaps between logits to those between scores."""
    value_weight: _Weight = 4.0
    """Weight of the value's squared error in the loss."""
    weight_decay: _Share = 0.001
    """The optimiser's weight decay."""
    bfloat16: bool = False
    """Compute in bfloat16: fast on a GPU, or with AVX-512 BF16 or AMX, and slow elsewhere."""
    muon: bool = False
    """Train the graph network's hidden layers with Muon, which also computes in bfloat16."""

    def suited_defaults(self) -> dict[str, Any]:
        by_steps = math.inf if self.steps is None else self.steps // 400
        by_minutes = math.inf if self.minutes is None else self.minutes * 2000
        games = max(20, int(min(by_steps, by_minutes, 100_000)))
        return super().suited_defaults() | {"teacher_games": games}


class AlphaZeroSettings(Settings, frozen=True, kw_only=True):
    """A step is one new position in the replay buffer."""

    METHOD = "alphazero"
    DEFAULT_NETWORK = "ntuple"

    steps: _Count | None = 2_000_000
    learning_rate: Annotated[float, Meta(ge=1e-9, le=10)] = 0.05
    """The first step size, which falls to zero: 0.01 with init, and 0.03 on 8x8 from nothing."""
    batch_size: Annotated[int, Meta(ge=2, le=2**20)] = 1024
    """Positions in each step of the optimiser: 512 on 8x8 from nothing."""
    value: Literal["margin", "outcome"] = "margin"
    """Learn the final margin in discs, or only who wins."""
    search: Literal["gumbel", "puct"] = "gumbel"
    """The tree search. PUCT needs far more simulations."""
    simulations: Annotated[int, Meta(ge=1, le=10_000)] = 12
    """Simulations per move: 4 on 8x8 from nothing."""
    prior_temperature: Annotated[float, Meta(ge=0.1, le=100)] = 1.5
    """In self-play alone, the search divides the logits by this: 1 on 8x8 from nothing."""
    exact: Annotated[int, Meta(ge=0, le=24)] = 8
    """Solve the search's leaves with this many empties or fewer: 0 on 4x4."""
    solve_at: Annotated[int, Meta(ge=0, le=24)] = 10
    """Learn from exact scores, with no search, from this many empties: 0 on 4x4."""
    opening_plies: Annotated[int, Meta(ge=0, le=59)] = 6
    """Random plies that begin a game: 4 on 6x6, and 2 on 4x4."""
    explore: _Share = 0.1
    """The share of later moves that are random: 0.02 on 8x8 from nothing."""
    trace: _Share = 0.9
    """At 0 the value learns the search's value, and at 1 the result: 0.7 on 8x8."""
    shards: Annotated[int, Meta(ge=1, le=4096)] = 2
    """Shards of games in a round. Raise it to the number of cores."""
    shard_games: Annotated[int, Meta(ge=1, le=65_536)] = 256
    """Games in a shard: 64 on 8x8 from nothing."""
    workers: _Threads | None = None
    """Threads that play the shards: by default one per core. They do not change the games."""
    cluster: str | None = None
    """The address of a Dask scheduler, whose workers play the shards instead."""
    replay_size: Annotated[int, Meta(ge=1, le=10_000_000)] = 200_000
    """Positions in the replay buffer: 40,000 on 8x8 from nothing."""
    reuse: Annotated[float, Meta(ge=0.01, le=1000)] = 2.0
    """Times that a position is learned from, on average."""
    value_weight: _Weight = 30.0
    """Weight of the value's squared error: 2 for outcomes, or else 100 on 8x8 from nothing."""
    regret_weight: _Weight = 10.0
    """Weight of the value that the policy expects to give up: 1 for outcomes."""
    weight_decay: _Share = 0.01
    """The optimiser's weight decay."""
    bfloat16: bool = False
    """Learn in bfloat16: fast on a GPU, or with AVX-512 BF16 or AMX, and slow elsewhere."""

    def suited_defaults(self) -> dict[str, Any]:
        defaults = super().suited_defaults() | {"opening_plies": self.size - 2}
        if self.size == 8:  # a long game's result says little of its early moves
            defaults |= {"trace": 0.7}
        if self.size == 8 and self.init is None:
            # An untrained search is worth little, so the network learns in many small rounds.
            defaults |= {"simulations": 4, "prior_temperature": 1.0, "explore": 0.02}
            defaults |= {"shard_games": 64, "replay_size": 40_000, "batch_size": 512}
            defaults |= {"learning_rate": 0.03, "value_weight": 100.0}
        if self.size == 4:  # the solver would leave nothing to search
            defaults |= {"exact": 0, "solve_at": 0}
        if self.value == "outcome":  # its errors are larger than a margin's
            defaults |= {"value_weight": 2.0, "regret_weight": 1.0}
        return defaults

    @property
    def value_meaning(self) -> str:
        return self.value


METHODS: dict[str, type[Settings]] = {
    "ppo": PpoSettings,
    "distill": DistillSettings,
    "alphazero": AlphaZeroSettings,
}
# These may change when a run is resumed.
ADJUSTABLE = {"steps", "minutes", "teacher_games", "reports", "ladder", "games"}
ADJUSTABLE |= {"device", "threads", "workers", "cluster"}


class Config(NamedTuple):
    """A stored run's settings, and those of them that its user chose. The rest were defaults."""

    settings: dict[str, Any]
    chosen: dict[str, Any]


def read_config(path: Path, method: str) -> Config:
    """The `config.json` of a run of `method`."""
    document = read_json(path, CONFIG.name, CONFIG.version, _REMEDY)
    if document.get("method") != method:
        found = excerpt(document.get("method"))
        raise InputError(f"{path} holds the settings of {found}, not of {method}")
    struct = METHODS[method]
    stored = checked(path, document.get("settings"), dict[str, Any], _REMEDY)
    try:
        settings = checked_settings(struct, stored)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if document["version"] >= 3:
        names = checked(path, document.get("chosen"), list[str], _REMEDY)
    else:
        names = [name for name in settings if not _is_default(struct, settings, name)]
    return Config(settings, {name: settings[name] for name in settings if name in names})


def _is_default(struct: type[Settings], settings: dict[str, Any], name: str) -> bool:
    """Whether the other settings would lead to this one's value. Early configs say no more."""
    others = {other: value for other, value in settings.items() if other != name}
    return bool(getattr(struct.from_chosen(others), name) == settings[name])
