"""A network's view of one position."""

from typing import Any

import numpy as np

from agents.agent import Agent
from agents.networks.files import MARGIN
from othello_cli.web.jobs import Send
from othello_env.errors import InputError, RunError
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import require_plays_on


def look_inside(agent: Agent, position: Position, simulations: int, send: Send) -> dict[str, Any]:
    """Its policy and value, which are sent ahead, and the visits of a search with it.

    A value is the mover's: in discs if `in_discs`, and otherwise a result from -1 to 1.
    """
    require_plays_on(agent.name, agent.sizes, position.size)
    player = agent.network
    if player is None:
        raise InputError(f"{agent.name} is not a network")
    batch, legal = PositionBatch([position]), position.legal_moves()
    boards, texts = as_boards(batch, position.size), MOVE_TEXTS[position.size]
    policy, values = agent.evaluate(batch)
    if np.isnan(policy).any() or (values is not None and np.isnan(values[0])):
        raise RunError(f"{agent.name} answers with NaN or infinity")
    in_discs = player.value_meaning == MARGIN
    scale = position.size**2 if in_discs else 1
    view = {
        "policy": {texts[action]: float(policy[0, action]) for action in legal},
        "value": None if values is None else scale * float(values[0]),
        "in_discs": in_discs,
    }
    if not simulations or values is None:
        return view
    send(view)
    found = player.search(position.size, simulations).run(boards)
    return view | {
        "visits": {texts[action]: int(found.visits[0, action]) for action in legal},
        "search_move": texts[found.actions[0]],
        "search_value": scale * float(found.values[0]),
    }
