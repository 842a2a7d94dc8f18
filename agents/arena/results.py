"""A tournament's results. The field names are the keys of its JSON and the columns of its CSV."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.arena.played import OUT_OF_TIME, Ending
from agents.arena.ratings import Floats, fit_ratings, match_estimates
from agents.arena.schedule import Schedule
from agents.arena.tally import PairingTally, Tally, round_points
from agents.grading.intervals import Interval

RESULTS_FORMAT, RESULTS_VERSION = "othello-results", 2
# With fewer openings than this, their variation cannot be estimated, and the round is the unit.
_MIN_OPENINGS = 20
# A pairing draws a warning if its distinct games fall short of both this number and this share.
_ENOUGH_DISTINCT, _ENOUGH_SHARE = 100, 0.6


@dataclass(frozen=True)
class Pairing:
    """The games of one Black against one White."""

    black: str
    white: str
    games: int
    black_wins: int
    white_wins: int
    draws: int
    ended_early: int  # played out, with squares left empty
    wipeouts: int  # those of them in which one side had no disc left
    distinct_games: int
    adjudicated: int
    forfeits: int
    mean_margin: float | None  # Black's, in discs; forfeits are left out
    time_losses: int = 0  # those of the forfeits that the clock decided


@dataclass(frozen=True)
class Match:
    """Both colours of one pair, from `agent`'s side. `elo` is its lead in these games alone."""

    agent: str
    opponent: str
    games: int
    wins: int
    draws: int
    losses: int
    score: float
    score_low: float
    score_high: float
    elo: float
    elo_low: float
    elo_high: float
    mean_margin: float | None


@dataclass(frozen=True)
class Standing:
    """One agent's whole tournament."""

    agent: str
    score: float
    elo: float
    elo_low: float
    elo_high: float
    seconds_per_move: float
    games: int
    mean_margin: float | None
    forfeits: int
    time_losses: int = 0  # part of the forfeits


@dataclass(frozen=True)
class Forfeit:
    """A game that `agent` lost by failing."""

    agent: str
    black: str
    white: str
    round: int
    reason: str


@dataclass(frozen=True)
class Results:
    """What `run_tournament` found. `standings` runs from the strongest; intervals are 95%."""

    pairings: list[Pairing]
    standings: list[Standing]
    matches: list[Match]
    forfeits: list[Forfeit]
    sprt: dict[str, Any] | None
    warnings: list[str]
    settings: dict[str, Any]

    def as_json(self) -> dict[str, Any]:
        """The object that `othello evaluate --json` prints."""
        # A reader of version 1 would take any margin for one of 8x8, played with no clock.
        is_classic = self.settings.get("size", 8) == 8 and not self.settings.get("clock")
        version = 1 if is_classic else RESULTS_VERSION
        return {"format": RESULTS_FORMAT, "version": version, **asdict(self)}


def summarise(schedule: Schedule, tally: Tally) -> Results:
    """The results of a tournament in which every pair has played the same rounds."""
    labels, tallies = schedule.labels, tally.pairings
    ordered = [each for pair in schedule.pairs for each in (pair, (pair[1], pair[0]))]
    points = [round_points(tallies[a, b].scores, tallies[b, a].scores) for a, b in schedule.pairs]
    units = np.arange(len(points[0]))
    if len(schedule.openings) >= _MIN_OPENINGS:
        units %= len(schedule.openings)

    pairings = [_pairing(labels[b], labels[w], tallies[b, w]) for b, w in ordered]
    repeats = [_repeats(both, units) for both in zip(pairings[::2], pairings[1::2], strict=True)]
    warnings = _repetition_warnings(schedule, pairings)
    if schedule.is_study:
        # It asks how often each game arises from random ties, so one that recurs is evidence.
        repeats, warnings = [1.0] * len(repeats), []
    matches = [
        _match(labels[a], labels[b], _Side([tallies[a, b]], [tallies[b, a]]), made, units, times)
        for (a, b), made, times in zip(schedule.pairs, points, repeats, strict=True)
    ]
    standings = []
    ratings = fit_ratings(schedule.pairs, points, units, schedule.anchor, repeats)
    for agent, rating in enumerate(ratings):
        games = ([tallies[pair] for pair in ordered if pair[side] == agent] for side in (0, 1))
        standings.append(_standing(labels[agent], _Side(*games), rating))
    standings.sort(key=lambda standing: -round(standing.elo, 6))
    forfeits = [
        Forfeit(
            labels[w if lost.score > 0 else b], labels[b], labels[w], lost.round, lost.reason or ""
        )
        for b, w in ordered
        for lost in tallies[b, w].forfeits
    ]
    warnings += _forfeit_warnings(standings, forfeits)
    return Results(
        pairings, standings, matches, forfeits, _sprt(tally), warnings, _settings(schedule)
    )


class _Side:
    """Some games of one agent, as it saw them."""

    def __init__(self, as_black: list[PairingTally], as_white: list[PairingTally]) -> None:
        sides = [(each, 0) for each in as_black] + [(each, 1) for each in as_white]
        self.margins = np.concatenate(
            [-each.scores if side else each.scores for each, side in sides]
        )
        forfeited = np.concatenate([each.endings == Ending.FORFEIT for each, _ in sides])
        self.wins, self.draws, self.losses = (
            int(np.count_nonzero(np.sign(self.margins) == sign)) for sign in (1, 0, -1)
        )
        self.forfeits = int(np.count_nonzero(self.margins[forfeited] < 0))
        self.time_losses = sum(int(each.time_losses[side]) for each, side in sides)
        self.mean_margin = None if forfeited.all() else float(self.margins[~forfeited].mean())
        turns = sum(int(each.turns[side]) for each, side in sides)
        seconds = float(sum(each.seconds[side] for each, side in sides))
        self.seconds_per_move = seconds / max(turns, 1)


def _pairing(black: str, white: str, tally: PairingTally) -> Pairing:
    side = _Side([tally], [])
    endings = np.bincount(tally.endings, minlength=len(Ending)).tolist()
    return Pairing(
        black,
        white,
        tally.games,
        side.wins,
        side.losses,
        side.draws,
        endings[Ending.BLOCKED] + endings[Ending.WIPEOUT],
        endings[Ending.WIPEOUT],
        tally.distinct_games,
        endings[Ending.ADJUDICATED],
        endings[Ending.FORFEIT],
        side.mean_margin,
        int(tally.time_losses.sum()),
    )


def _repeats(colours: tuple[Pairing, Pairing], units: NDArray[np.int64]) -> float:
    """How many times over a pair played each game, if that was often enough for a warning."""
    if not any(_is_repetitive(each, _ENOUGH_DISTINCT, _ENOUGH_SHARE) for each in colours):
        return 1.0
    return max(1.0, 2 * (int(units.max()) + 1) / sum(each.distinct_games for each in colours))


def _is_repetitive(pairing: Pairing, enough: float, share: float) -> bool:
    return pairing.distinct_games < min(enough, (pairing.games - pairing.forfeits) * share)


def _match(
    agent: str, other: str, side: _Side, points: Floats, units: NDArray[np.int64], repeats: float
) -> Match:
    score, lead = match_estimates(points, units, repeats)
    counts = len(side.margins), side.wins, side.draws, side.losses
    return Match(agent, other, *counts, *score, *lead, side.mean_margin)


def _standing(agent: str, side: _Side, rating: Interval) -> Standing:
    games = len(side.margins)
    score = (side.wins + side.draws / 2) / games
    return Standing(
        agent,
        score,
        *rating,
        side.seconds_per_move,
        games,
        side.mean_margin,
        side.forfeits,
        side.time_losses,
    )


def _repetition_warnings(schedule: Schedule, pairings: list[Pairing]) -> list[str]:
    # A sequential test counts every round as new evidence, so it can bear fewer repeats.
    reused = schedule.settings.sprt and 1 < len(schedule.openings) < pairings[0].games
    enough, share = (np.inf, 0.9) if reused else (_ENOUGH_DISTINCT, _ENOUGH_SHARE)
    return [
        f"only {each.distinct_games:,} of the {each.games:,} games of {each.black} against "
        f"{each.white} are distinct, so they say less than their number suggests; "
        "use more openings, or give an agent epsilon="
        for each in pairings
        if _is_repetitive(each, enough, share)
    ]


def _forfeit_warnings(standings: list[Standing], forfeits: list[Forfeit]) -> list[str]:
    first = {each.agent: each.reason for each in reversed(forfeits) if each.reason != OUT_OF_TIME}
    return [
        f"{each.agent} forfeited {each.forfeits:,} of its {each.games:,} games"
        + (f", {each.time_losses:,} of them on time" if each.time_losses else "")
        + (f"; in one it {first[each.agent]}" if each.agent in first else "")
        for each in standings
        if each.forfeits
    ]


def _sprt(tally: Tally) -> dict[str, Any] | None:
    if not (state := tally.sprt):
        return None
    lower, upper = state.test.bounds
    return {
        **asdict(state.test),
        "llr": state.llr,
        "lower": lower,
        "upper": upper,
        "accepted": state.accepted,
        "pentanomial": state.counts.astype(int).tolist(),
    }


def _settings(schedule: Schedule) -> dict[str, Any]:
    settings = schedule.settings
    return {
        "agents": {spec.label: spec.text for spec in schedule.specs},
        "openings": str(settings.openings),
        "seed": settings.seed,
        "adjudicate": settings.adjudicate,
        "move_limit": settings.move_limit,
        "anchor": None if schedule.anchor is None else schedule.labels[schedule.anchor],
        "study": schedule.is_study,
        "rated": schedule.labels[0] if schedule.is_ladder else None,
        "size": settings.size,
        "clock": schedule.clock and schedule.clock._asdict(),
    }
