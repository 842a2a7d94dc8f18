"""The report: one HTML page that needs nothing outside itself."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from agents.arena import tables
from agents.arena.played import Ending, PlayedGame
from agents.arena.results import Results
from agents.arena.tally import Tally
from othello_env.pages import render, timeline

MAX_GAMES_SHOWN = 150
_FORFEITS_A_PAIRING = 2
_TEMPLATE = Path(__file__).with_name("page") / "report.html"


def render_report(results: Results, labels: Sequence[str], tally: Tally) -> str:
    """The page. `labels` names the agents that `tally` numbers."""
    return render(
        _TEMPLATE,
        results=results,
        headline=tables.headline(results),
        conclusions=tables.conclusions(results),
        standings=tables.standings_table(results),
        details=[tables.matches_table(results), tables.pairings_table(results)],
        grid=tables.score_grid(results),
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
        titled = [("forfeit", each) for each in pairing.forfeits[:_FORFEITS_A_PAIRING]]
        by_round: dict[int, tuple[str, PlayedGame]] = {}
        for title, outcome in itertools.chain(
            titled, sorted(pairing.notable.items(), reverse=True)
        ):
            by_round.setdefault(outcome.round, (title, outcome))
        offers += [
            (rank, order, labels[black], labels[white], *offer)
            for rank, offer in enumerate(by_round.values())
        ]
    taken = sorted(offers, key=lambda offer: offer[:2])[:MAX_GAMES_SHOWN]
    return [_game(*offer[2:]) for offer in sorted(taken, key=lambda offer: offer[1])]


def _game(black: str, white: str, title: str, outcome: PlayedGame) -> dict[str, Any]:
    loser = white if outcome.score > 0 else black
    endings = {
        Ending.ADJUDICATED: f"Adjudicated {outcome.result} by the solver.",
        Ending.FORFEIT: f"Forfeit: {loser} {outcome.reason}",
    }
    return {
        **timeline(outcome.game),
        "tags": {"Black": black, "White": white},
        "title": f"{title}, {outcome.result}",
        "ending": endings.get(outcome.ending, ""),
    }
