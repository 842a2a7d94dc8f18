"""The agents that the page may choose among. It names one by its label, and never sends a spec."""

from collections.abc import Iterator, Sequence
from concurrent import futures
from typing import Any

import numpy as np

from agents.pool import AgentPool
from agents.registry import KINDS, parse_spec
from othello_cli.web.jobs import Job
from othello_env._runtime.threads import POLL_SECONDS, Threads, raise_if_cancelled
from othello_env.errors import InputError, RunError, require_choice
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards
from othello_env.game.position import Position
from othello_env.game.squares import MOVE_TEXTS
from othello_env.play.players import Turns

USUAL_OPPONENT = "search:depth=2"
# Besides its defaults, a built-in kind is offered with each of these options that it takes.
_SEARCH_OPTIONS = ("depth=1", "depth=2", "depth=4", "depth=10", "time=1", "time=5")
_NETWORK_OPTIONS = ("simulations=128",)


class OfferedAgents:
    """The agents named at the start, which are loaded at once, and the built-in ones."""

    def __init__(self, named: Sequence[str], move_limit: float) -> None:
        specs = [parse_spec(text) for text in named]
        self._named = [spec.label for spec in specs]
        self.opponent = self._named[0] if named else USUAL_OPPONENT
        specs += [parse_spec(text) for text in _built_in() if text not in self._named]
        self._pool = AgentPool(specs, move_limit=move_limit)
        self._hosts: dict[str, Threads] = {}
        try:
            for label in self._named:
                agent = self._pool.load(label)
                if agent.has_process and agent.spec.kind.is_user_code:
                    self._hosts[label] = Threads(1, "othello-player")
        except BaseException:
            self.close()
            raise

    def sizes_of(self, label: str) -> tuple[int, ...]:
        """The boards on which an agent plays."""
        if label in self._named:
            return self._pool.load(label).sizes
        return self._pool.specs[label].kind.sizes

    def listing(self) -> list[dict[str, Any]]:
        """What the page is told of each agent."""
        return [
            {
                "label": label,
                "summary": spec.kind.summary,
                "sizes": self.sizes_of(label),
                "named": label in self._named,
                "network": spec.kind.is_network and (label in self._named or not spec.options),
            }
            for label, spec in self._pool.specs.items()
        ]

    def warm_up(self, size: int) -> None:
        """Compile what the opponent needs for its first move."""
        if self.opponent not in self._hosts:
            with self._pool.borrow(self.opponent) as agent:
                agent.prepare(size)

    def choose(self, label: str, turns: Turns, job: Job) -> int:
        """An agent's move in one game."""
        if require_choice("agent", label, self._pool.specs) not in self._hosts:
            return self._choose(label, turns, job)
        # Stopping a Python player ends its process, and with it the code and weights that were
        # loaded. So it has one process and one thread, which finishes a move that the page left.
        move = self._hosts[label].submit(self._choose, label, turns, job)
        try:
            while not move.done():
                futures.wait([move], POLL_SECONDS)
                raise_if_cancelled()
            return int(move.result())
        finally:
            move.cancel()

    def view_network(
        self, label: str, position: Position, simulations: int, job: Job
    ) -> dict[str, Any]:
        """A network's policy and value, which are sent ahead, and the visits of a search with it.

        A value is the mover's: in discs if `in_discs`, and otherwise a result from -1 to 1.
        """
        if not self._pool.specs[require_choice("agent", label, self._pool.specs)].kind.is_network:
            raise InputError(f"{label} is not a network")
        size, legal, batch = position.size, position.legal_moves(), PositionBatch([position])
        texts = MOVE_TEXTS[size]
        with self._pool.borrow(label) as agent, job.timed():
            assert agent.network is not None
            policy, values = agent.evaluate(batch)
            if np.isnan(policy).any() or (values is not None and np.isnan(values[0])):
                raise RunError(f"{label} answers with NaN or infinity")
            in_discs = agent.network.value_meaning == "margin"
            scale = size**2 if in_discs else 1
            view = {
                "policy": {texts[action]: float(policy[0, action]) for action in legal},
                "value": None if values is None else scale * float(values[0]),
                "in_discs": in_discs,
            }
            if not simulations or values is None:
                return view
            job.send(view)
            found = agent.network.search(size, simulations).run(as_boards(batch, size))
        return view | {
            "visits": {texts[action]: int(found.visits[0, action]) for action in legal},
            "search_move": texts[found.actions[0]],
            "search_value": scale * float(found.values[0]),
        }

    def reload(self) -> None:
        """Load the named agents' files again, and stop the moves of those that were replaced."""
        for label in self._named:
            self._pool.reload(label)
            if old := self._hosts.get(label):
                self._hosts[label] = Threads(1, "othello-player")
                _stop(old)

    def close(self) -> None:
        """End the agents' processes."""
        for host in self._hosts.values():
            _stop(host)
        self._pool.close()

    def _choose(self, label: str, turns: Turns, job: Job) -> int:
        with self._pool.borrow(label) as agent:
            if agent.has_process:
                agent.prepare(turns.size)  # restarts a process that has ended
            with job.timed():
                return int(agent.choose(turns)[0])


def _stop(host: Threads) -> None:
    host.cancel.set()
    host.shutdown()


def _built_in() -> Iterator[str]:
    for name, kind in KINDS.items():
        if not kind.argument:
            yield name
            for option in _SEARCH_OPTIONS if kind.searches else _NETWORK_OPTIONS:
                if option.partition("=")[0] in kind.options:
                    yield f"{name}:{option}"
