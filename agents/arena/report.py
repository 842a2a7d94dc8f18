"""The results in words and tables, for the terminal and for one self-contained HTML page."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import NormalDist
from typing import Any, NamedTuple

from agents.arena.results import Match, Results, Standing
from agents.arena.tally import Ending, PlayedGame, Tally
from agents.grading.intervals import UPPER_TAIL, wilson
from othello_env.game.squares import board_name
from othello_env.play.players import TimeControl

MAX_GAMES_SHOWN = 150
_FORFEITS_PER_PAIRING = 2
_TEMPLATE = Path(__file__).with_name("page") / "report.html"
# So far beyond the strongest reference opponent, a few chance losses decide the rating.
_BEYOND_THE_SCALE = 400

# From Niwakoma's blog post comparing Othello algorithms (オセロのアルゴリズム比較 Part5): in 100
# games from the standard start, Black's wins, White's, the draws, and those ended by two passes.
_PUBLISHED = {
    ("evaluation1", "evaluation2"): (77, 19, 4, 11),
    ("evaluation2", "evaluation1"): (35, 64, 1, 4),
    ("evaluation1", "evaluation3"): (55, 45, 0, 3),
    ("evaluation3", "evaluation1"): (43, 56, 1, 2),
    ("evaluation2", "evaluation3"): (30, 65, 5, 3),
    ("evaluation3", "evaluation2"): (68, 30, 2, 3),
}
_PUBLISHED_RANKING = "evaluation1 > evaluation3 > evaluation2"


class ResultTable(NamedTuple):
    """A table whose first two columns hold names, and the rest figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def headline(results: Results) -> str:
    """What was played, in a sentence."""
    settings, games = results.settings, sum(each.games for each in results.pairings)
    board = "" if settings["size"] == 8 else f" on {board_name(settings['size'])}"
    each_pair = f"{results.pairings[0].games:,} for each ordered pair"
    sources = {"none": "the standard start", "balanced": "balanced openings"}
    parts = [
        f"{games:,} games{board}",
        each_pair if settings["finished"] else "of an unfinished tournament",
        f"from {sources.get(settings['openings'], 'the openings in ' + settings['openings'])}",
        f"seed {settings['seed']}",
    ]
    if settings["adjudicate"]:
        parts.append(f"adjudicated at {settings['adjudicate']} empty squares")
    if settings["move_limit"]:
        parts.append(f"at most {settings['move_limit']:g} s per move")
    if settings["clock"]:
        parts.append(f"a clock of {TimeControl(**settings['clock'])}")
    if settings["changed"]:
        parts.append(f"played before {settings['changed']} changed")
    return ", ".join(parts) + "."


def tables(results: Results) -> tuple[ResultTable, ResultTable, ResultTable]:
    """The games by colour, the matches and the standings."""
    return _pairings(results), _matches(results), _standings(results)


def _pairings(results: Results) -> ResultTable:
    """Each ordered pair's counts; in the study, rates with intervals and the published counts."""
    header = ["Black", "White", "Black wins", "White wins", "Draws", "Ended early"]
    rows = []
    for each in results.pairings:
        counts = [each.black_wins, each.white_wins, each.draws, each.ended_early]
        if not results.settings["study"]:
            rows.append(
                [each.black, each.white, *(f"{n:,}" for n in (*counts, each.distinct_games))]
            )
            continue
        rates = [wilson(n / each.games * each.distinct_games, each.distinct_games) for n in counts]
        rows.append([each.black, each.white, *(f"{rate.value:.1%}" for rate in rates)])
        rows.append(["", "95% interval", *(f"{100 * r.low:.1f}-{100 * r.high:.1f}" for r in rates)])
        if _has_published_counts(results):
            rows.append(["", "study", *(f"{n}%" for n in _PUBLISHED[each.black, each.white])])
    if not results.settings["study"]:
        return ResultTable("Games by colour", [*header, "Distinct"], rows)
    note = "Ended early: with squares left empty. An interval is that of the distinct games."
    if _has_published_counts(results):
        note = f"The study played 100 games per row. {note}"
    return ResultTable("Cross table", header, rows, note)


def _matches(results: Results) -> ResultTable:
    header = ["Agent", "Opponent", "Won-drawn-lost", "Score", "95% interval", "Elo lead", "Discs"]
    rows = [
        [
            each.agent,
            each.opponent,
            f"{each.wins}-{each.draws}-{each.losses}",
            f"{each.score:.1%}",
            f"{100 * each.score_low:.1f}-{100 * each.score_high:.1f}",
            _lead(each),
            _margin(each.mean_margin),
        ]
        for each in results.matches
    ]
    return ResultTable("Matches", header, rows)


def _standings(results: Results) -> ResultTable:
    rated = results.settings["rated"]
    header = ["#", "Agent", "Elo", "95% interval", "Score", "Discs", "Time per move"]
    rows = [
        [
            f"> {rank}" if each.agent == rated else f"{'  ' if rated else ''}{rank}",
            each.agent,
            _signed(each.elo),
            "fixed" if rated and each.elo_low == each.elo_high else _elo_interval(each),
            f"{each.score:.1%}",
            _margin(each.mean_margin),
            duration(each.seconds_per_move),
        ]
        for rank, each in enumerate(results.standings, 1)
    ]
    zero = results.settings["anchor"] or "the mean"
    note = f"Elo is relative to {zero}. Discs: the mean margin."
    if rated:
        note += " > marks the agent being rated."
    return ResultTable("Standings", header, rows, note)


def conclusions(results: Results) -> list[str]:
    """The ranking, a lone agent's rating, and the verdict of a sequential test."""
    lines = ["Ranking: " + " > ".join(each.agent for each in results.standings)]
    if results.settings["rated"]:
        lines = _rating_lines(results)
    elif not results.sprt and _is_level(results):
        lines.append("         It may be chance: no match is decided with 95% confidence.")
    if _has_published_counts(results):
        lines.append(f"Study:   {_PUBLISHED_RANKING}")
    if test := results.sprt:
        leads = f"{results.matches[0].agent} leads {results.matches[0].opponent} by"
        verdicts = {
            "H1": f"H1 accepted: {leads} more than {test['elo0']:g} Elo",
            "H0": f"H0 accepted: {leads} less than {test['elo1']:g} Elo",
            None: f"undecided: {test['reason']}",
        }
        lines.append(f"SPRT:    {verdicts[test['accepted']]} ({_llr(test)})")
    return lines


def sprt_status(results: Results) -> str:
    """Where a running sequential test stands, in a line."""
    match, test = results.matches[0], results.sprt
    assert test is not None
    return f"{match.games:,} games, score {match.score:.1%}, {_lead(match)} Elo, {_llr(test)}"


def _rating_lines(results: Results) -> list[str]:
    settings = results.settings
    (rated,) = (each for each in results.standings if each.agent == settings["rated"])
    scale = f"on the scale of the {board_name(settings['size'])} reference opponents"
    lines = [f"Rated:   {rated.agent}, {_signed(rated.elo)} Elo ({_elo_interval(rated)}) {scale}"]
    if rated.elo > results.standings[1].elo + _BEYOND_THE_SCALE:
        lines.append("         That is far above them all, so rely on the lower end alone.")
    if settings["openings"] != "balanced" or settings["adjudicate"]:
        lines.append("         Their ratings come from balanced openings, played to the end.")
    return lines


def render_report(results: Results, labels: Sequence[str], tally: Tally) -> str:
    """The page. `labels` names the agents that `tally` numbers."""
    from othello_env.pages import render

    pairings, matches, standings = tables(results)
    scores = {(each.agent, each.opponent): each.score for each in results.matches}
    scores |= {(second, first): 1 - score for (first, second), score in scores.items()}
    ranked = [each.agent for each in results.standings]
    return render(
        _TEMPLATE,
        results=results,
        headline=headline(results),
        conclusions=conclusions(results),
        standings=standings,
        details={"matches": matches, "pairings": pairings},
        grid=[[scores.get((row, column)) for column in ranked] for row in ranked],
        axis=_axis(results),
        games=_chosen_games(labels, tally),
    )


def _axis(results: Results) -> dict[str, Any]:
    """Round Elo ticks, and the function that places a rating between 0% and 100%."""
    low = min(each.elo_low for each in results.standings)
    high = max(each.elo_high for each in results.standings)
    rough = max(high - low, 5) / 6
    power = 10 ** math.floor(math.log10(max(rough, 1)))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first, last = step * math.floor(low / step), step * math.ceil(high / step)
    return {
        "ticks": range(first, last + 1, step),
        "place": lambda elo: f"{4 + 92 * (elo - first) / max(last - first, 1):.2f}%",
    }


def _chosen_games(labels: Sequence[str], tally: Tally) -> list[dict[str, Any]]:
    """Each pairing's forfeits and record games; if there are too many, the first few of each."""
    offers = []
    for order, ((black, white), pairing) in enumerate(tally.pairings.items()):
        titled = [("forfeit", each) for each in pairing.forfeits[:_FORFEITS_PER_PAIRING]]
        by_round: dict[int, tuple[str, PlayedGame]] = {}
        for title, played in titled + sorted(pairing.records.items(), reverse=True):
            by_round.setdefault(played.round, (title, played))
        for rank, (title, played) in enumerate(by_round.values()):
            offers.append((rank, order, labels[black], labels[white], title, played))
    taken = sorted(offers, key=lambda offer: offer[:2])[:MAX_GAMES_SHOWN]
    return [_game(*offer[2:]) for offer in sorted(taken, key=lambda offer: offer[1])]


def _game(black: str, white: str, title: str, played: PlayedGame) -> dict[str, Any]:
    from othello_env.pages import timeline

    loser = white if played.score > 0 else black
    endings = {
        Ending.ADJUDICATED: f"Adjudicated {played.result} by the solver.",
        Ending.FORFEIT: f"Forfeit: {loser} {played.reason}",
    }
    return {
        **timeline(played.game),
        "tags": {"Black": black, "White": white},
        "title": f"{title}, {played.result}",
        "ending": endings.get(played.ending, ""),
    }


def duration(seconds: float) -> str:
    """A time to three figures, in the unit that suits it."""
    for name, unit in (("s", 1.0), ("ms", 1e-3), ("us", 1e-6)):
        if seconds >= 0.9995 * unit:  # which rounds to 1 or more
            return f"{seconds / unit:.3g} {name}"
    return f"{seconds / 1e-9:.3g} ns"


def _is_level(results: Results) -> bool:
    """Whether no lead is significant, by Bonferroni's allowance for the number of matches."""
    quantile = NormalDist().inv_cdf
    widening = quantile((1 - UPPER_TAIL) / len(results.matches)) / quantile(1 - UPPER_TAIL)
    for match in results.matches:
        towards_zero = match.elo - match.elo_low if match.elo > 0 else match.elo_high - match.elo
        if abs(match.elo) >= widening * towards_zero:
            return False
    return True


def _has_published_counts(results: Results) -> bool:
    return bool(results.settings["study"] and results.settings["size"] == 8)


def _signed(elo: float) -> str:
    return f"{round(elo):+d}" if round(elo) else "0"


def _margin(discs: float | None) -> str:
    return "-" if discs is None else f"{discs:+.1f}"


def _elo_interval(rated: Standing | Match) -> str:
    return f"{_signed(rated.elo_low)} to {_signed(rated.elo_high)}"


def _lead(match: Match) -> str:
    """A sweep bounds the lead on one side alone."""
    if match.wins == match.games:
        return f"{_signed(match.elo)} ({_signed(match.elo_low)} or more)"
    if match.losses == match.games:
        return f"{_signed(match.elo)} ({_signed(match.elo_high)} or less)"
    return f"{_signed(match.elo)} ({_elo_interval(match)})"


def _llr(test: dict[str, Any]) -> str:
    return f"LLR {test['llr']:.2f}, bounds {test['lower']:.2f} and {test['upper']:.2f}"
