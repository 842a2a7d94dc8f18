"""What a user asks of a tournament, and from that who plays whom, how often and from where."""

import itertools
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from agents.arena.match import MatchRules
from agents.arena.openings import digest_of, load_openings
from agents.arena.ratings import Sprt
from agents.arena.tally import Tally
from agents.registry import as_spec
from agents.spec import MAX_EXACT, Spec
from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.squares import require_size
from othello_env.play.games import Games
from othello_env.play.players import as_time_control, require_plays_on

MAX_AGENTS = 64
MAX_GAMES = 20_000_000  # in all; each is remembered in ten bytes
_USUAL_ROUNDS, _STUDY_ROUNDS, _SPRT_ROUNDS = 100, 10_000, 10_000

STUDY_AGENTS = ("evaluation1", "evaluation2", "evaluation3")
# For each board, the reference opponents' Elo. benchmarks/reference_ratings.py writes it.
REFERENCE_FILE = Path(__file__).with_name("reference-ratings.json")


@dataclass(frozen=True)
class Tournament:
    """The settings of a tournament; `run_tournament` plays it.

    Args:
        agents: Specs or tables of weights, or a mapping from labels to those, to agents or to
            your own players. With none, the published study is played. A lone agent is rated
            against the reference opponents.
        games: For each ordered pair: 10,000 in the study, else 100. Under `sprt`, the most.
        openings: `none`, `balanced` or a file; `none` in the study, else `balanced`.
        seed: Fixes the order of the openings and every random choice.
        gauntlet: The first agent plays all the others, who do not meet.
        neighbors: Agents meet only if they are at most this far apart in `agents`.
        adjudicate: End each game with its exact score at this many empty squares; 0 is off.
        move_limit: The seconds after which an agent forfeits a game.
        sprt: Stop a match of two agents once this test ends.
        anchor: The agent that is rated 0, in place of the mean.
        size: The squares along a side of the board: 4, 6 or 8.
        clock: Each side's time for a game: seconds, `(seconds, increment)` or text such as `60+1`.

    >>> Tournament(["search:depth=4", "mcts"], games=50, size=6).games
    50
    """

    agents: Sequence[Any] | Mapping[str, Any] = ()
    games: int | None = None
    openings: str | Path | None = None
    seed: int = 0
    gauntlet: bool = False
    neighbors: int | None = None
    adjudicate: int = 0
    move_limit: float | None = None
    sprt: Sprt | None = None
    anchor: str | None = None
    size: int = 8
    clock: str | float | tuple[float, float] | None = None


@dataclass(frozen=True)
class Schedule:
    """A tournament that has been checked, with its defaults filled in.

    A round is one opening, played by a pair once with each colour.
    """

    specs: list[Spec]
    pairs: list[tuple[int, int]]
    rounds: int
    source: str  # of the openings
    openings: Games
    rules: MatchRules
    sprt: Sprt | None
    anchor: int | None
    is_study: bool
    is_rating: bool  # the first agent is rated, and the others are the reference opponents

    @property
    def labels(self) -> list[str]:
        return [spec.label for spec in self.specs]

    @property
    def total_games(self) -> int:
        return 2 * self.rounds * len(self.pairs)

    def is_finished(self, tally: Tally) -> bool:
        """Whether no game is left to play."""
        return tally.games == self.total_games or bool(tally.sprt and tally.sprt.is_over)

    def parameters(self) -> dict[str, Any]:
        """All that decides which games are played, and so must not change on resuming."""
        return {
            "agents": [spec.text for spec in self.specs],
            "pairs": self.pairs,
            "games": self.rounds,
            "openings": digest_of(self.openings),
            "seed": self.rules.seed,
            "adjudicate": self.rules.adjudicate,
            "move_limit": self.rules.move_limit,
            "sprt": self.sprt and asdict(self.sprt),
            "size": self.rules.size,
            "clock": self.rules.control,
        }


def make_schedule(settings: Tournament) -> Schedule:
    """Check the settings, before anything is started or written."""
    rules, specs = _rules(settings), _specs(settings.agents)
    is_study, is_rating = len(specs) == 0, len(specs) == 1
    if settings.sprt and len(specs) != 2:
        raise InputError(f"an SPRT compares two agents, and {len(specs)} are named")
    if is_study:
        specs = _specs(STUDY_AGENTS)
    elif is_rating:
        specs += _reference_opponents(rules.size)
    specs = _with_distinct_labels(specs)
    for spec in specs:
        require_plays_on(spec.label, spec.kind.sizes, rules.size)
    anchor = 1 if is_rating else None  # the first reference opponent
    if settings.anchor is not None:
        labels = [spec.label for spec in specs]
        anchor = labels.index(require_choice("anchor", settings.anchor, labels))
    pairs = choose_pairs(len(specs), settings.gauntlet or is_rating, settings.neighbors)

    rounds = _SPRT_ROUNDS if settings.sprt else _STUDY_ROUNDS if is_study else _USUAL_ROUNDS
    if settings.games is not None:
        rounds = require_int("games", settings.games, 1, MAX_GAMES // (2 * len(pairs)))
    source = settings.openings
    if source is None:
        source = "none" if is_study else "balanced"
    openings = load_openings(source, rules.seed, rounds, rules.size)
    if settings.sprt and settings.games is None and len(openings) > 1:
        rounds = len(openings)
    for spec in specs:
        if spec.kind.needs_history and not openings.is_standard.all():
            raise InputError(
                f"{spec.label} speaks GTP, which can begin only at the standard start; "
                f"{source} holds other positions"
            )
    is_study = is_study and source == "none" and not rules.adjudicate
    return Schedule(
        specs=specs,
        pairs=pairs,
        rounds=rounds,
        source=str(source),
        openings=openings,
        rules=rules,
        sprt=settings.sprt,
        anchor=anchor,
        is_study=is_study,
        is_rating=is_rating,
    )


def choose_pairs(agents: int, gauntlet: bool, neighbors: int | None) -> list[tuple[int, int]]:
    """The pairs that meet, by the agents' numbers."""
    reach = 0 if gauntlet else agents
    if neighbors is not None:
        reach = require_int("neighbors", neighbors, 1)
    return [
        (first, second)
        for first, second in itertools.combinations(range(agents), 2)
        if second - first <= reach or (gauntlet and first == 0)
    ]


def reference_ratings(size: int) -> dict[str, float]:
    """The fixed Elo of each reference opponent on a board, by its spec."""
    return dict(json.loads(REFERENCE_FILE.read_bytes())[str(size)]["elo"])


def _reference_opponents(size: int) -> list[Spec]:
    from solvers.evaluator.weights import SHIPPED, default_file

    specs = _specs(list(reference_ratings(size)))
    if size == 8 and default_file(size) != SHIPPED.absolute():
        # Their ratings are those of the shipped weights, whatever OTHELLO_WEIGHTS says.
        for number, spec in enumerate(specs):
            if spec.kind.searches:
                specs[number] = replace(spec, options={**spec.options, "weights": str(SHIPPED)})
    return specs


def _rules(settings: Tournament) -> MatchRules:
    limit = settings.move_limit
    if limit is not None and not (isinstance(limit, int | float) and 0 < limit < math.inf):
        raise InputError(f"move limit must be a positive number of seconds, not {excerpt(limit)}")
    return MatchRules(
        require_size(settings.size),
        require_int("seed", settings.seed, 0),
        require_int("adjudicate", settings.adjudicate, 0, MAX_EXACT),
        limit,
        None if settings.clock is None else as_time_control(settings.clock),
    )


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
        label, number = spec.label, 1
        while label in labelled:
            number += 1
            label = f"{spec.label} #{number}"
        labelled[label] = replace(spec, label=label)
    return list(labelled.values())
