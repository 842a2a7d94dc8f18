"""Games of bare moves skip the slower steps of their formats, and must come out the same."""

import re

import pytest

from othello_env import Reader
from othello_env.formats.writer import game_text
from tests.stored import random_game

NEVER = re.compile("(?!)")
SHORTCUTS = ("pgn._PLAIN_LINE", "pgn._PLAIN_GAME", "properties._PLAIN_GAME")


def outcome(text):
    faults = []
    reader = Reader(text, skip_bad=True, on_bad=faults.append)
    return [(game, game.tags) for game in reader.games()], [each.lower() for each in faults]


@pytest.mark.parametrize("format", ["pgn", "ggf", "sgf"])
def test_the_shortcuts_change_nothing(format, monkeypatch):
    games = [game_text(random_game(seed), format) for seed in range(8)]
    slips = [("h8", "a1"), ("H8", "A1"), ("W[", "B["), ("3]", "3/1.5]"), ("5. ", "5 "), (" c", "c")]
    text = "\n".join([*games, *(game.replace(*slip) for game in games for slip in slips)])
    quick = outcome(text)
    for name in SHORTCUTS:
        monkeypatch.setattr(f"othello_env.formats.{name}", NEVER)
    assert outcome(text) == quick
    assert all(quick)
