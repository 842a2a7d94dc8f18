"""The settings of a training run. Each run saves its own as `config.json`."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

from agents.networks.architecture import Architecture
from agents.networks.files import MARGIN, OUTCOME, VALUE_MEANINGS
from agents.registry import parse_spec
from agents.tree.simulation import MAX_NODES, METHODS
from othello_env._runtime.files import checked, read_json
from othello_env._runtime.runs import FolderFormat
from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.squares import require_same_size, require_size

_REMEDY = "Restore it from a copy, or give its folder as init to a run in a new one."
RUN = FolderFormat("config.json", "othello-training", 2, _REMEDY, key="settings")
SELF = "self"


def _number(default: Any, low: float, high: float = math.inf) -> Any:
    """A setting that is a number in a range; a whole one if `low` is."""
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True)
class RunConfig:
    """What the trainers share."""

    # These may change when a run is resumed.
    ADJUSTABLE: ClassVar = frozenset(
        ("steps", "minutes", "device", "threads", "reports", "ladder", "games", "teacher_games")
    )
    DEFAULT_STEPS: ClassVar[int]
    DEFAULT_NETWORK: ClassVar[str] = "mlp"
    METHOD: ClassVar[str]

    seed: int = _number(0, 0)
    # The run ends at whichever of the two comes first; with neither, after DEFAULT_STEPS.
    steps: int | None = _number(None, 1)
    minutes: float | None = _number(None, 0.001)
    # The network: mlp, ntuple, cnn or graph; its units or channels; its layers, blocks or rounds.
    network: str | None = None
    width: int | None = _number(None, 8)
    depth: int | None = _number(None, 1)
    # Whether it sees the facts of agents/networks/features.py, or the observation alone.
    features: bool | None = None
    # A model to start from: a folder, or a shipped one's name. It decides the network.
    init: str | None = None
    # The step size at first. It falls to zero in a straight line over the run. By default it
    # is 0.05 (0.03 for AlphaZero on 8x8), or 0.01 from a trained model.
    learning_rate: float = _number(None, 1e-9, 10.0)
    batch_size: int = _number(1024, 2, 2**20)
    # A torch device, or auto for a GPU if there is one; and torch's threads. Only the CNN takes
    # more than one by default: the others gain little, and on a busy machine threads stall.
    device: str = "auto"
    threads: int | None = _number(None, 1, 1024)
    # The learning curve: its points after the first, its opponents, and the games against each.
    reports: int = _number(10, 1, 10_000)
    ladder: tuple[str, ...] = (
        "random",
        "greedy",
        "search:depth=1,exact=0,epsilon=0.25",
        "search:depth=1,exact=0",
    )
    games: int = _number(200, 2, 100_000)
    # The board's: 4, 6 or 8.
    size: int = 8

    def __post_init__(self) -> None:
        require_size(self.size)
        for setting in fields(self):
            value = getattr(self, setting.name)
            if value is not None or setting.default is not None:
                object.__setattr__(self, setting.name, _checked(setting, value))
        if self.steps is None and self.minutes is None:
            object.__setattr__(self, "steps", self.DEFAULT_STEPS)
        _default(self, learning_rate=0.05 if self.init is None else 0.01)
        if self.init is None:
            self.architecture()
        for spec in self.ladder:
            parse_spec(spec)

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        """A config from names and values, with a hint for a misspelt name."""
        for name in settings:
            require_choice("setting", name, [setting.name for setting in fields(cls)])
        return cls(**settings)

    @property
    def value_meaning(self) -> str:
        """What the network's value learns."""
        return MARGIN

    def architecture(self, inherited: Architecture | None = None) -> Architecture:
        """The network that the settings ask for. It must be the one inherited, if there is one."""
        if inherited is None:
            kind, features = self.network or self.DEFAULT_NETWORK, self.features is not False
            return Architecture.sized(kind, self.width, self.depth, features, self.size)
        require_same_size(str(self.init), inherited.size, "the run", self.size)
        asked = {"kind": self.network, "width": self.width, "depth": self.depth}
        for name, value in (asked | {"features": self.features}).items():
            if value is not None and value != getattr(inherited, name):
                raise InputError(
                    f"{self.init} is a {inherited}, which does not have {name} {value}. "
                    "Leave out the network's settings to continue it, or start without it."
                )
        return inherited


@dataclass(frozen=True)
class PpoConfig(RunConfig):
    """MaskablePPO. A step is one of the learner's moves."""

    DEFAULT_STEPS: ClassVar[int] = 3_000_000
    METHOD: ClassVar[str] = "ppo"

    # Agent specs, or self for the pool of snapshots. They share the games equally.
    opponents: tuple[str, ...] = (SELF,)
    # The pool keeps this many snapshots, one from every `snapshot_every` updates. Half of the
    # self-play games are against the present weights, and half against `rivals` snapshots.
    pool_size: int = _number(16, 1, 1000)
    snapshot_every: int = _number(4, 1)
    rivals: int = _number(1, 1, 64)
    # The env's arguments of the same names. The opening is 6 plies on 8x8, 4 on 6x6 and 2 on 4x4.
    opening_plies: int = _number(None, 0, 59)
    reward: str = "discs"
    solve_at: int = _number(0, 0, 36)
    regret_at: int = _number(0, 0, 36)
    regret_weight: float = _number(0.0, 0.0)
    # Each update learns from `rollout` steps in each of `envs` games, `epochs` times over.
    envs: int = _number(1024, 2, 2**17)
    rollout: int = _number(16, 1, 4096)
    epochs: int = _number(1, 1, 100)
    gae_lambda: float = _number(0.85, 0.0, 1.0)
    clip_range: float = _number(0.2, 1e-6)
    entropy_weight: float = _number(0.025, 0.0)
    value_weight: float = _number(10.0, 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        _settle_opening(self)
        require_choice("reward", self.reward, ("outcome", "discs"))
        if not 1 <= len(self.opponents) <= self.envs:
            raise InputError(f"name from 1 to {self.envs} opponents, not {len(self.opponents)}")
        for spec in set(self.opponents) - {SELF}:
            parse_spec(spec)
        if self.regret_weight and not self.regret_at:
            raise InputError("regret_weight has no effect without regret_at; set both")
        if self.envs * self.rollout % self.batch_size or self.envs * self.rollout > 2**24:
            raise InputError(
                f"envs * rollout ({self.envs * self.rollout}) must be a multiple of batch_size "
                f"({self.batch_size}), and at most {2**24}"
            )

    @property
    def value_meaning(self) -> str:
        return OUTCOME if self.reward == "outcome" else MARGIN


@dataclass(frozen=True)
class DistillConfig(RunConfig):
    """Supervised learning from labelled positions. A step is one position shown."""

    DEFAULT_STEPS: ClassVar[int] = 6_000_000
    METHOD: ClassVar[str] = "distill"

    # Folders that `othello dataset` wrote. Their train splits, with any estimates in them, fill
    # this share of each batch.
    datasets: tuple[str, ...] = ()
    dataset_share: float = _number(0.1, 0.0, 1.0)
    # Games that the teacher plays and labels: exactly from `exact_at` empties, and before that
    # with the estimates of a search of `teacher_depth` plies. By default their number suits the
    # length of the run.
    teacher_games: int | None = _number(None, 0, 500_000)
    teacher_depth: int = _number(4, 1, 20)
    exact_at: int = _number(12, 0, 24)
    # The share of sides in those games that just take the most discs. Good play keeps few discs
    # early on, and without such opponents a network never learns that it can be wiped out.
    greedy_share: float = _number(0.2, 0.0, 1.0)
    # The policy's target is softmax(score / temperature), with scores in discs. That counts every
    # poor move alike, so the discs that the policy expects to lose are added, at `regret_weight`.
    regret_weight: float = _number(0.3, 0.0)
    temperature: float = _number(1.5, 0.01)
    # The gaps between the logits also learn those between the scores, so every move's label counts.
    gap_weight: float = _number(0.3, 0.0)
    value_weight: float = _number(4.0, 0.0)
    weight_decay: float = _number(0.001, 0.0, 1.0)
    # Compute in bfloat16, and train the graph network's hidden layers with Muon, which computes in
    # it too. Both are gains on a GPU or a processor with bfloat16 instructions, and slow elsewhere.
    bfloat16: bool = False
    muon: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.teacher_games is None:
            games = min((self.steps or math.inf) / 400, (self.minutes or math.inf) * 2000)
            object.__setattr__(self, "teacher_games", int(min(max(games, 20), 100_000)))
        if not self.datasets and not self.teacher_games:
            raise InputError("there is nothing to learn from: give a dataset, or teacher_games")


# AlphaZero's defaults: as a rule, and on 8x8 from nothing. There the games are so long that an
# untrained search's values say little, so it learns from results, in many small rounds.
_SELF_PLAY: dict[str, tuple[float, float]] = {
    "simulations": (12, 4),
    "prior_temperature": (1.5, 1.0),
    "explore": (0.1, 0.02),
    "trace": (0.8, 1.0),
    "shard_games": (256, 64),
    "replay_size": (200_000, 40_000),
    "batch_size": (1024, 512),
}


@dataclass(frozen=True)
class AlphaZeroConfig(RunConfig):
    """Self-play with tree search. A step is one new position in the replay buffer."""

    ADJUSTABLE: ClassVar = RunConfig.ADJUSTABLE | {"workers", "cluster"}
    DEFAULT_STEPS: ClassVar[int] = 2_000_000
    DEFAULT_NETWORK: ClassVar[str] = "ntuple"
    METHOD: ClassVar[str] = "alphazero"

    batch_size: int = _number(None, 2, 2**20)
    # What the value means: the final margin in discs, or the outcome alone.
    value: str = MARGIN
    # The search for each move: gumbel or puct, and its simulations.
    search: str = "gumbel"
    simulations: int = _number(None, 1, 10_000)
    # The search divides the logits by this, so that the policy never grows too sure to correct.
    prior_temperature: float = _number(None, 0.1, 100.0)
    # The solver values the search's leaves from `exact` empties. From `solve_at` empties it takes
    # the search's place, and gives exact targets for the value and the policy.
    # They are 8 and 10, but 0 on 4x4, where that would leave nothing to search.
    exact: int = _number(None, 0, 24)
    solve_at: int = _number(None, 0, 24)
    # The first plies are random: 6 on 8x8, 4 on 6x6 and 2 on 4x4. So is this share of the others.
    opening_plies: int = _number(None, 0, 59)
    explore: float = _number(None, 0.0, 1.0)
    # A value's target is the search's at 0, and at 1 the result, as far as the policy was followed.
    trace: float = _number(None, 0.0, 1.0)
    # A round is so many shards of so many games. They run on `workers` threads, by default one a
    # core, or on the workers of the Dask scheduler at `cluster`; neither changes what is played.
    shards: int = _number(2, 1, 4096)
    shard_games: int = _number(None, 1, 65_536)
    workers: int | None = _number(None, 1, 1024)
    cluster: str | None = None
    # The buffer keeps this many positions, and each is learned from `reuse` times on average.
    replay_size: int = _number(None, 1, 10_000_000)
    reuse: float = _number(2.0, 0.01, 1000.0)
    # Beside the search's policy, the loss counts the value's squared error, and the value that the
    # policy expects to give up: that tells a slip from a blunder. They are 30 and 10, but 2 and 1
    # for outcomes, whose errors are larger. On 8x8 from nothing the margin's error counts 100.
    value_weight: float = _number(None, 0.0)
    regret_weight: float = _number(None, 0.0)
    weight_decay: float = _number(0.01, 0.0, 1.0)

    def __post_init__(self) -> None:
        is_new_on_8x8 = self.size == 8 and self.init is None
        if is_new_on_8x8:
            _default(self, learning_rate=0.03)
        super().__post_init__()
        _default(self, **{name: pair[is_new_on_8x8] for name, pair in _SELF_PLAY.items()})
        require_choice("value", self.value, VALUE_MEANINGS)
        require_choice("search", self.search, METHODS)
        is_tiny, is_margin = self.size == 4, self.value == MARGIN
        _default(self, exact=0 if is_tiny else 8, solve_at=0 if is_tiny else 10)
        _default(self, value_weight=(100.0 if is_new_on_8x8 else 30.0) if is_margin else 2.0)
        _default(self, regret_weight=10.0 if is_margin else 1.0)
        _settle_opening(self)
        if self.shard_games * self.simulations > MAX_NODES:
            raise InputError(f"shard_games * simulations must be at most {MAX_NODES:,}")

    @property
    def value_meaning(self) -> str:
        return self.value


CONFIGS: dict[str, type[RunConfig]] = {
    kind.METHOD: kind for kind in (PpoConfig, DistillConfig, AlphaZeroConfig)
}


def _default(config: RunConfig, **values: float) -> None:
    """Fill in settings whose defaults follow from others."""
    for name, value in values.items():
        if getattr(config, name) is None:
            object.__setattr__(config, name, value)


def _settle_opening(config: PpoConfig | AlphaZeroConfig) -> None:
    _default(config, opening_plies=config.size - 2)
    require_int("opening_plies", config.opening_plies, 0, config.size**2 - 5)


def write_config(folder: Path, config: RunConfig) -> None:
    """Save a run's settings in its folder."""
    settings, form = asdict(config), RUN
    if config.size == 8 and config.network != "ntuple" and not isinstance(config, AlphaZeroConfig):
        del settings["size"]
        form = replace(RUN, version=1)
    form.write(folder, {"method": config.METHOD, "settings": settings})


def read_config(path: Path) -> tuple[object, dict[str, Any]]:
    """The method and the settings that `write_config` saved."""
    document = read_json(path, RUN.name, RUN.version, _REMEDY)
    return document.get("method"), checked(path, document.get("settings"), dict[str, Any], _REMEDY)


def _checked(setting: Any, value: Any) -> Any:
    name = setting.name
    if "range" in setting.metadata:
        low, high = setting.metadata["range"]
        if isinstance(low, int):
            return require_int(name, value, low, None if high == math.inf else high)
        if type(value) in (int, float) and low <= value <= min(high, 1e12):
            return float(value)
        expected = f"a number from {low:g} to {min(high, 1e12):g}"
    elif isinstance(setting.default, tuple):
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list | tuple) and all(isinstance(item, str) for item in items):
            return tuple(items)
        expected = "a list of texts"
    elif isinstance(value, setting.type):
        return value
    else:
        expected = "text" if isinstance("", setting.type) else "true or false"
    raise InputError(f"{name} must be {expected}, not {excerpt(value)}")
