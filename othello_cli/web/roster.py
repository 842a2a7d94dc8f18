"""The agents that the page may choose among. It names one by its label, and never sends a spec."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

from agents.agent import Agent
from agents.registry import KINDS, build_agent, parse_spec
from agents.spec import Spec
from othello_env.errors import InputError, excerpt, require_choice

USUAL_OPPONENT = "search:depth=2"
# Besides its defaults, a built-in kind is offered at each of these efforts that it takes.
_SEARCH_EFFORTS = ("depth=1", "depth=2", "depth=4", "depth=10", "time=1", "time=5")
_NETWORK_EFFORTS = ("simulations=128",)


class Roster:
    """The agents named at the start, which are built at once, and the built-in ones."""

    def __init__(self, named: Sequence[str], move_limit: float) -> None:
        self._move_limit = move_limit
        self._specs: dict[str, Spec] = {}
        for spec in map(parse_spec, named):
            if self._specs.setdefault(spec.label, spec) is not spec:
                raise InputError(f"two agents are named {excerpt(spec.label)}; write LABEL=SPEC")
        self._named = list(self._specs)
        for spec in map(parse_spec, _built_in()):
            self._specs.setdefault(spec.label, spec)
        self._sizes = {label: spec.kind.sizes for label, spec in self._specs.items()}
        self._idle: dict[str, Agent] = {}
        self._lock, self._is_closed = threading.Lock(), False
        try:
            for label in self._named:
                with self.lend(label) as agent:
                    self._sizes[label] = agent.sizes
        except BaseException:
            self.close()
            raise

    @property
    def opponent(self) -> Spec:
        """Whom a new page plays."""
        return self._specs[(*self._named, USUAL_OPPONENT)[0]]

    def sizes_of(self, label: str) -> tuple[int, ...]:
        """The boards on which an agent plays."""
        return self._sizes[label]

    def listing(self) -> list[dict[str, Any]]:
        """What the page is told of each agent."""
        return [
            {
                "label": label,
                "summary": spec.kind.summary,
                "sizes": self._sizes[label],
                "named": label in self._named,
                "network": spec.kind.is_network and (label in self._named or not spec.options),
            }
            for label, spec in self._specs.items()
        ]

    @contextmanager
    def lend(self, label: str) -> Iterator[Agent]:
        """An agent for this thread alone. If another tab is using it, this is a second copy."""
        spec = self._specs[require_choice("agent", label, self._specs)]
        agent = self._idle.pop(label, None) or build_agent(spec, move_limit=self._move_limit)
        try:
            yield agent
        finally:
            with self._lock:
                is_kept = not self._is_closed and self._idle.setdefault(label, agent) is agent
            if not is_kept:
                agent.close()

    def close(self) -> None:
        """End the agents' processes."""
        with self._lock:
            idle, self._idle, self._is_closed = self._idle, {}, True
        for agent in idle.values():
            agent.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _built_in() -> Iterator[str]:
    for name, kind in KINDS.items():
        if not kind.argument:
            yield name
            for effort in _SEARCH_EFFORTS if kind.searches else _NETWORK_EFFORTS:
                if effort.partition("=")[0] in kind.options:
                    yield f"{name}:{effort}"
