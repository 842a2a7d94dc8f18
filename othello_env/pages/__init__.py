"""What every HTML page shares: one board component, and the way it is put into a page."""

import re
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from othello_env.game.drawing import caption
from othello_env.game.record import Game
from othello_env.game.squares import MOVE_TEXTS

PARTS = Path(__file__).with_name("parts")
_IMPORT = re.compile(r'^import .* from "\./(.+)";\n', re.MULTILINE)


def render(template: Path, **values: object) -> str:
    """Fill in a template, which sees the files beside it and the shared parts."""
    loader = jinja2.FileSystemLoader([template.parent, PARTS])
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

    def script(name: str) -> Markup:
        """A module as one text, with each module that it imports in place of the import."""
        seen = set()

        def expanded(name: str) -> str:
            if name in seen:
                return ""
            seen.add(name)
            source = loader.get_source(environment, name)[0]
            return _IMPORT.sub(lambda match: expanded(match[1]), source)

        return Markup(expanded(name))

    return environment.get_template(template.name).render(script=script, **values)


def timeline(game: Game) -> dict[str, Any]:
    """A game for the board component, with every board and its legal moves: pages have no rules."""
    positions, texts = game.positions(), MOVE_TEXTS[game.size]
    return {
        "size": game.size,
        "tags": dict(game.tags),
        "transcript": game.transcript,
        "moves": [texts[action] for action in game.moves],
        "boards": [str(position) for position in positions],
        "captions": [caption(position) for position in positions],
        "legal": [[texts[action] for action in each.legal_moves()] for each in positions],
    }
