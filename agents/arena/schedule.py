"""Who plays whom, how often and from which openings."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from agents.arena.openings import digest_of, load_openings
from agents.arena.plan import Tournament
from agents.arena.study import STUDY_AGENTS, STUDY_GAMES
from agents.registry import as_spec
from agents.spec import MAX_EXACT, Spec
from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.squares import require_size
from othello_env.play.games import Games
from othello_env.play.players import TimeControl, as_time_control, require_plays_on

DEFAULT_GAMES = 100
MAX_AGENTS = 64
MAX_GAMES = 20_000_000  # in all; each is remembered in ten bytes
_SPRT_GAMES = 10_000

# What a lone agent is measured against, from the weakest.
LADDER = (
    "random",
    "evaluation1:epsilon=0.4",
    "evaluation1",
    "evaluation1:depth=2",
    "evaluation1:depth=4",
    "search:depth=1",
    "search:depth=2",
    "search:depth=3",
    "search:depth=4",
)


@dataclass(frozen=True)
class Schedule:
    """A tournament that has been checked, with its defaults filled in.

    A round is one opening, played by a pair once with each colour.
    """

    settings: Tournament
    specs: list[Spec]
    pairs: list[tuple[int, int]]
    rounds: int
    openings: Games
    anchor: int | None
    is_study: bool
    is_ladder: bool  # the first agent is rated against the rungs
    clock: TimeControl | None

    @property
    def labels(self) -> list[str]:
        return [spec.label for spec in self.specs]

    @property
    def is_classic(self) -> bool:
        """Whether it is on 8x8 with no clock, which is all that older formats can hold."""
        return self.settings.size == 8 and self.clock is None

    @property
    def total_games(self) -> int:
        return 2 * self.rounds * len(self.pairs)

    def parameters(self) -> dict[str, Any]:
        """All that decides which games are played, and so must not change on resuming."""
        settings = self.settings
        return {
            "agents": [spec.text for spec in self.specs],
            "pairs": self.pairs,
            "games": self.rounds,
            "openings": digest_of(self.openings),
            "seed": settings.seed,
            "adjudicate": settings.adjudicate,
            "move_limit": settings.move_limit,
            "sprt": settings.sprt and asdict(settings.sprt),
            "size": settings.size,
            "clock": self.clock,
        }


def make_schedule(settings: Tournament) -> Schedule:
    """Check the settings, before anything is started or written."""
    specs = _specs(settings.agents)
    named = len(specs)
    if settings.sprt and named != 2:
        raise InputError(f"an SPRT compares two agents, and {named} are named")
    if named == 1:
        specs += _specs(LADDER)
        settings = replace(settings, gauntlet=True, neighbors=settings.neighbors or 1)
    specs = _with_distinct_labels(specs or _specs(STUDY_AGENTS))
    labels = [spec.label for spec in specs]
    anchor = 1 if named == 1 else None
    if settings.anchor is not None:
        anchor = labels.index(require_choice("anchor", settings.anchor, labels))

    limit = settings.move_limit
    if limit is not None and not (isinstance(limit, int | float) and 0 < limit < math.inf):
        raise InputError(
            f"the move limit must be a positive number of seconds, not {excerpt(limit)}"
        )
    clock = None if settings.clock is None else as_time_control(settings.clock)
    size = require_size(settings.size)
    for spec in specs:
        require_plays_on(spec.label, spec.kind.sizes, size)
    source = settings.openings
    settings = replace(
        settings,
        openings=source if source is not None else "balanced" if named else "none",
        size=size,
        seed=require_int("seed", settings.seed, 0),
        adjudicate=require_int("adjudicate", settings.adjudicate, 0, MAX_EXACT),
    )
    pairs = _pairs(len(specs), settings)
    rounds, openings = _rounds(settings, named, most=MAX_GAMES // (2 * len(pairs)))
    if not openings.is_standard.all():
        for spec in specs:
            if spec.kind.needs_history:
                raise InputError(
                    f"{spec.label} speaks GTP, which can begin only at the standard start; "
                    f"{source} holds other positions"
                )
    is_study = not named and settings.openings == "none" and not settings.adjudicate
    return Schedule(settings, specs, pairs, rounds, openings, anchor, is_study, named == 1, clock)


def _specs(agents: Sequence[Any] | Mapping[str, Any]) -> list[Spec]:
    if isinstance(agents, str):
        raise InputError(f"agents must be a list of specs; write [{excerpt(agents)}]")
    if len(agents) > MAX_AGENTS:
        raise InputError(f"a tournament holds at most {MAX_AGENTS} agents, not {len(agents)}")
    if isinstance(agents, Mapping):
        return [as_spec(player, str(label)) for label, player in agents.items()]
    return [as_spec(agent) for agent in agents]


def _with_distinct_labels(specs: list[Spec]) -> list[Spec]:
    labelled: dict[str, Spec] = {}
    for spec in specs:
        numbered = (f"{spec.label} #{number}" for number in itertools.count(2))
        label = next(
            each for each in itertools.chain([spec.label], numbered) if each not in labelled
        )
        labelled[label] = replace(spec, label=label)
    return list(labelled.values())


def _pairs(agents: int, settings: Tournament) -> list[tuple[int, int]]:
    reach = 0 if settings.gauntlet else agents
    if settings.neighbors is not None:
        reach = require_int("neighbors", settings.neighbors, 1)
    return [
        (first, second)
        for first, second in itertools.combinations(range(agents), 2)
        if second - first <= reach or (settings.gauntlet and first == 0)
    ]


def _rounds(settings: Tournament, named: int, most: int) -> tuple[int, Games]:
    usual = _SPRT_GAMES if settings.sprt else DEFAULT_GAMES if named else STUDY_GAMES
    rounds = usual if settings.games is None else require_int("games", settings.games, 1, most)
    assert settings.openings is not None
    openings = load_openings(settings.openings, settings.seed, rounds, settings.size)
    if settings.sprt and settings.games is None and len(openings) > 1:
        # An opening played again is no fresh evidence, which the test would take it for.
        rounds = len(openings)
    return rounds, openings
