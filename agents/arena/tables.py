"""The results as tables of text, which the terminal and the report both show."""

from statistics import NormalDist
from typing import NamedTuple

from agents.arena.results import Results
from agents.arena.study import PUBLISHED, PUBLISHED_RANKING
from agents.grading.intervals import UPPER_TAIL, wilson
from othello_env.game.squares import board_name
from othello_env.play.players import TimeControl

_RATES = ("black_wins", "white_wins", "draws", "ended_early")


class Table(NamedTuple):
    """A table's first `names` columns hold names, and the rest figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    names: int
    note: str = ""


def headline(results: Results) -> str:
    """What was played, in a sentence."""
    settings, size = results.settings, results.settings.get("size", 8)
    sources = {"none": "the standard start", "balanced": "balanced openings"}
    parts = [
        f"{sum(each.games for each in results.pairings):,} games"
        + (f" on {board_name(size)}" if size != 8 else ""),
        f"{results.pairings[0].games:,} for each ordered pair",
        f"from {sources.get(settings['openings'], 'the openings in ' + settings['openings'])}",
        f"seed {settings['seed']}",
    ]
    if settings["adjudicate"]:
        parts.append(f"adjudicated at {settings['adjudicate']} empty squares")
    if settings["move_limit"]:
        parts.append(f"at most {settings['move_limit']:g} s a move")
    if clock := settings.get("clock"):
        parts.append(f"a clock of {TimeControl(**clock)}")
    return ", ".join(parts) + "."


def pairings_table(results: Results) -> Table:
    """Each ordered pair's rates; in the study, with intervals and the published counts."""
    study, published = results.settings["study"], _has_published_counts(results)
    header = ["Black", "White", "Black wins", "White wins", "Draws", "Ended early"]
    rows = []
    for each in results.pairings:
        counts = [getattr(each, key) for key in _RATES]
        if study:
            rates = [wilson(count, each.games) for count in counts]
            rows += [
                [each.black, each.white, *(f"{rate.value:.1%}" for rate in rates)],
                ["", "95% interval", *(f"{100 * r.low:.1f}-{100 * r.high:.1f}" for r in rates)],
            ]
            if published:
                rows.append(["", "study", *(f"{n}%" for n in PUBLISHED[each.black, each.white])])
        else:
            figures = (f"{count:,}" for count in (*counts, each.distinct_games))
            rows.append([each.black, each.white, *figures])
    if study:
        note = (
            "The study played 100 games a row. " * published
            + "Ended early: with squares left empty."
        )
        return Table("Cross table", header, rows, 2, note)
    return Table("Games by colour", [*header, "Distinct"], rows, 2)


def matches_table(results: Results) -> Table:
    """Each pair's score over both colours."""
    header = ["Agent", "Opponent", "Won-drawn-lost", "Score", "95% interval", "Elo lead", "Discs"]
    rows = [
        [
            each.agent,
            each.opponent,
            f"{each.wins}-{each.draws}-{each.losses}",
            f"{each.score:.1%}",
            f"{100 * each.score_low:.1f}-{100 * each.score_high:.1f}",
            f"{_signed(each.elo)} +/- {each.elo_high - each.elo:.0f}",
            _margin(each.mean_margin),
        ]
        for each in results.matches
    ]
    return Table("Matches", header, rows, 2)


def standings_table(results: Results) -> Table:
    """The agents from the strongest."""
    rated = results.settings.get("rated")
    header = ["#", "Agent", "Elo", "95% interval", "Score", "Discs", "Time a move"]
    rows = [
        [
            f"> {rank}" if each.agent == rated else f"{'  ' if rated else ''}{rank}",
            each.agent,
            _signed(each.elo),
            f"{_signed(each.elo_low)} to {_signed(each.elo_high)}",
            f"{each.score:.1%}",
            _margin(each.mean_margin),
            duration(each.seconds_per_move),
        ]
        for rank, each in enumerate(results.standings, 1)
    ]
    zero = results.settings["anchor"] or "the mean"
    note = f"Elo is relative to {zero}. Discs: the mean margin."
    return Table(
        "Standings", header, rows, 2, note + " > marks the agent being rated." * bool(rated)
    )


def score_grid(results: Results) -> list[list[float | None]]:
    """Each agent's score against each other, in the order of the standings."""
    scores = {(each.agent, each.opponent): each.score for each in results.matches}
    scores |= {(second, first): 1 - score for (first, second), score in scores.items()}
    agents = [each.agent for each in results.standings]
    return [[scores.get((row, column)) for column in agents] for row in agents]


def conclusions(results: Results) -> list[str]:
    """The ranking, and the verdict of a sequential test."""
    lines = ["Ranking: " + " > ".join(each.agent for each in results.standings)]
    if not results.sprt and _is_level(results):
        lines.append("         It may be chance: no match is decided with 95% confidence.")
    for each in results.standings:
        if each.agent == results.settings.get("rated"):
            interval = f"{_signed(each.elo_low)} to {_signed(each.elo_high)}"
            lines.append(f"Rated:   {each.agent}, {_signed(each.elo)} Elo ({interval})")
    if _has_published_counts(results):
        lines.append("Study:   " + " > ".join(PUBLISHED_RANKING))
    if test := results.sprt:
        match = results.matches[0]
        leads = f"{match.agent} leads {match.opponent} by"
        verdicts = {
            "H1": f"H1 accepted: {leads} more than {test['elo0']:g} Elo",
            "H0": f"H0 accepted: {leads} less than {test['elo1']:g} Elo",
            None: "undecided when the games ran out",
        }
        ratio = f"LLR {test['llr']:.2f}, bounds {test['lower']:.2f} and {test['upper']:.2f}"
        lines.append(f"SPRT:    {verdicts[test['accepted']]} ({ratio})")
    return lines


def duration(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    name, size = next((unit for unit in units if seconds >= 0.9995 * unit[1]), ("ns", 1e-9))
    return f"{seconds / size:.3g} {name}"


def _is_level(results: Results) -> bool:
    """Whether no lead is significant, by Bonferroni's allowance for the number of matches."""
    quantile = NormalDist().inv_cdf
    widening = quantile((1 - UPPER_TAIL) / len(results.matches)) / quantile(1 - UPPER_TAIL)
    return all(abs(each.elo) < widening * (each.elo_high - each.elo) for each in results.matches)


def _has_published_counts(results: Results) -> bool:
    return bool(results.settings["study"] and results.settings.get("size", 8) == 8)


def _signed(elo: float) -> str:
    return f"{round(elo):+d}" if round(elo) else "0"


def _margin(discs: float | None) -> str:
    return "-" if discs is None else f"{discs:+.1f}"
