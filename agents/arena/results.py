"""A tournament's results. The field names are the keys of its JSON and the columns of its CSV."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from agents.arena.ratings import (
    MAX_REPEATED_ROUNDS,
    Evidence,
    SprtState,
    fit_ratings,
    rate_against,
    score_and_lead,
)
from agents.arena.schedule import Schedule, reference_ratings
from agents.arena.tally import OUT_OF_TIME, Ending, PairingTally, Tally
from agents.grading.intervals import Interval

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
    time_losses: int  # those of the forfeits that the clock decided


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
    time_losses: int  # part of the forfeits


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
    """What `run_tournament` found. `standings` runs from the strongest; intervals are 95%.

    >>> from agents import Tournament, run_tournament
    >>> results = run_tournament(Tournament(["random", "evaluation1"], games=20))
    >>> [standing.agent for standing in results.standings]
    ['evaluation1', 'random']
    """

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
        is_plain = self.settings.get("size", 8) == 8 and not self.settings.get("clock")
        return {"format": "othello-results", "version": 1 if is_plain else 2, **asdict(self)}


def summarise(schedule: Schedule, tally: Tally, changed: str = "") -> Results:
    """The results of the rounds played. `changed` names agents' files that have changed since."""
    labels, tallies = schedule.labels, tally.pairings
    pairs = [pair for pair in schedule.pairs if pair in tallies and tallies[pair].games]
    ordered = [each for a, b in pairs for each in ((a, b), (b, a))]
    evidence = {pair: tally.evidence(pair, len(schedule.openings)) for pair in pairs}
    pairings = [_pairing(labels[b], labels[w], tallies[b, w]) for b, w in ordered]
    matches = []
    for a, b in pairs:
        games = _AgentGames([tallies[a, b]], [tallies[b, a]])
        score, lead = score_and_lead(evidence[a, b])
        counts = games.count, games.wins, games.draws, games.losses
        matches.append(Match(labels[a], labels[b], *counts, *score, *lead, games.mean_margin))
    ratings, anchor = _ratings(schedule, evidence)
    standings = []
    for agent, rating in ratings.items():
        as_black = [tallies[b, w] for b, w in ordered if b == agent]
        as_white = [tallies[b, w] for b, w in ordered if w == agent]
        standings.append(_standing(labels[agent], _AgentGames(as_black, as_white), rating))
    standings.sort(key=lambda standing: -round(standing.elo, 6))
    forfeits = []
    for b, w in ordered:
        for lost in tallies[b, w].forfeits:
            loser = labels[w if lost.score > 0 else b]
            forfeits.append(Forfeit(loser, labels[b], labels[w], lost.round, lost.reason or ""))

    rules = schedule.rules
    settings = {
        "agents": {spec.label: spec.text for spec in schedule.specs},
        "openings": schedule.source,
        "seed": rules.seed,
        "adjudicate": rules.adjudicate,
        "move_limit": rules.move_limit,
        "anchor": None if anchor is None else labels[anchor],
        "study": schedule.is_study,
        "rated": labels[0] if schedule.is_rating else None,
        "size": rules.size,
        "clock": rules.control and rules.control._asdict(),
        "changed": changed or None,
        "finished": schedule.is_finished(tally),
    }
    warnings = []
    if changed:
        warnings.append(
            f"{changed} changed after these games were played, so they describe an earlier "
            "version, and the folder takes no more. For the present version, name another folder"
        )
    if not schedule.is_study:
        warnings += _repetition_warnings(pairings)
    warnings += _forfeit_warnings(standings, forfeits)
    sprt = _sprt(tally.sprt) if tally.sprt else None
    return Results(pairings, standings, matches, forfeits, sprt, warnings, settings)


def _ratings(
    schedule: Schedule, evidence: dict[tuple[int, int], Evidence]
) -> tuple[dict[int, Interval], int | None]:
    """The rating of each agent that has played, and the agent that is rated 0."""
    agents, anchor = sorted({agent for pair in evidence for agent in pair}), schedule.anchor
    if schedule.is_rating:
        fixed = list(reference_ratings(schedule.rules.size).values())
        opponents = [second for first, second in evidence if first == 0]
        rated = rate_against([fixed[n - 1] for n in opponents], [evidence[0, n] for n in opponents])
        ratings = [rated, *(Interval(elo, elo, elo) for elo in fixed)]
        zero = ratings[anchor or 0].value
        return {n: Interval(*(elo - zero for elo in ratings[n])) for n in agents}, anchor
    pairs = [(agents.index(first), agents.index(second)) for first, second in evidence]
    index = agents.index(anchor) if anchor in agents else None
    ratings = fit_ratings(pairs, list(evidence.values()), index)
    return dict(zip(agents, ratings, strict=True)), None if index is None else anchor


class _AgentGames:
    """Some games of one agent, counted from its side."""

    def __init__(self, as_black: list[PairingTally], as_white: list[PairingTally]) -> None:
        sides = [(each, 0) for each in as_black] + [(each, 1) for each in as_white]
        margins = np.concatenate([each.column("score") * (1 - 2 * side) for each, side in sides])
        forfeited = np.concatenate([each.column("ending") == Ending.FORFEIT for each, _ in sides])
        self.count = len(margins)
        self.losses, self.draws, self.wins = np.bincount(np.sign(margins) + 1, minlength=3).tolist()
        self.forfeits = int(np.count_nonzero(margins[forfeited] < 0))
        self.time_losses = sum(int(each.time_losses[side]) for each, side in sides)
        self.mean_margin = None if forfeited.all() else float(margins[~forfeited].mean())
        turns = sum(int(each.turns[side]) for each, side in sides)
        seconds = float(sum(each.seconds[side] for each, side in sides))
        self.seconds_per_move = seconds / max(turns, 1)


def _pairing(black: str, white: str, tally: PairingTally) -> Pairing:
    games = _AgentGames([tally], [])
    endings = np.bincount(tally.column("ending"), minlength=len(Ending)).tolist()
    return Pairing(
        black=black,
        white=white,
        games=games.count,
        black_wins=games.wins,
        white_wins=games.losses,
        draws=games.draws,
        ended_early=endings[Ending.BLOCKED] + endings[Ending.WIPEOUT],
        wipeouts=endings[Ending.WIPEOUT],
        distinct_games=len(np.unique(tally.column("hash"))),
        adjudicated=endings[Ending.ADJUDICATED],
        forfeits=endings[Ending.FORFEIT],
        mean_margin=games.mean_margin,
        time_losses=int(tally.time_losses.sum()),
    )


def _standing(agent: str, games: _AgentGames, rating: Interval) -> Standing:
    score = (games.wins + games.draws / 2) / games.count
    return Standing(
        agent=agent,
        score=score,
        elo=rating.value,
        elo_low=rating.low,
        elo_high=rating.high,
        seconds_per_move=games.seconds_per_move,
        games=games.count,
        mean_margin=games.mean_margin,
        forfeits=games.forfeits,
        time_losses=games.time_losses,
    )


def _repetition_warnings(pairings: list[Pairing]) -> list[str]:
    return [
        f"only {each.distinct_games:,} of the {each.games:,} games of {each.black} against "
        f"{each.white} are distinct, and the rest add no evidence; for narrower intervals, "
        "use more openings or give an agent epsilon="
        for each in pairings
        if each.distinct_games < min(_ENOUGH_DISTINCT, (each.games - each.forfeits) * _ENOUGH_SHARE)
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


def _sprt(state: SprtState) -> dict[str, Any]:
    reason = "the games ran out"
    if state.is_over:
        reason = (
            f"after {state.distinct_games:,} distinct games, {MAX_REPEATED_ROUNDS} rounds in a row "
            "only repeated earlier ones, which is no new evidence; use more openings"
        )
    lower, upper = state.test.bounds
    return {
        **asdict(state.test),
        "llr": state.llr,
        "lower": lower,
        "upper": upper,
        "accepted": state.accepted,
        "reason": None if state.accepted else reason,
        "pentanomial": state.counts.astype(int).tolist(),
    }
