"""Lending agents to threads."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Self

from agents.agent import Agent
from agents.registry import build_agent, fingerprint
from agents.spec import Spec
from othello_env.errors import InputError, excerpt, require_choice


class AgentPool:
    """Agents by their labels. Each is loaded once, on first use, and threads borrow copies of it.

    Copies share the weights, or the one instance of a user's class. Only an agent with a process
    needs one for each thread; those are kept for the next borrower. Given the board's `size`,
    each agent is prepared for it. `move_limit` is that of `build_agent`.

    >>> from agents.registry import parse_spec
    >>> with AgentPool([parse_spec("first=greedy")]) as pool, pool.borrow("first") as agent:
    ...     agent
    <Agent first>
    """

    def __init__(
        self, specs: Iterable[Spec], size: int | None = None, move_limit: float | None = None
    ) -> None:
        self.specs: dict[str, Spec] = {}
        for spec in specs:
            if spec.label in self.specs:
                raise InputError(f"two agents are named {excerpt(spec.label)}; write LABEL=SPEC")
            self.specs[spec.label] = spec
        self._size, self._move_limit = size, move_limit
        self._loaded: dict[str, Agent] = {}
        self._idle: dict[str, list[Agent]] = {label: [] for label in self.specs}
        self._keeps_processes = True
        self._lock = threading.Lock()
        # One for each agent, so that a slow load holds up no other.
        self._loading = {label: threading.Lock() for label in self.specs}

    @property
    def only_spec(self) -> Spec:
        """The spec of a pool that has one agent."""
        (spec,) = self.specs.values()
        return spec

    def load(self, label: str) -> Agent:
        """The agent that the copies come from. Read its traits, but borrow one to play."""
        with self._loading[require_choice("agent", label, self.specs)]:
            if label not in self._loaded:
                self._load(label)
            return self._loaded[label]

    def reload(self, label: str) -> Agent:
        """Read an agent's files again. If that fails, the old version stays."""
        with self._loading[require_choice("agent", label, self.specs)]:
            self._load(label)
            return self._loaded[label]

    @contextlib.contextmanager
    def borrow(self, label: str) -> Iterator[Agent]:
        """A copy of an agent, for this thread alone."""
        original = self.load(label)
        if not original.has_process:
            yield original.copy()
            return
        with self._lock:
            original, idle = self._loaded[label], self._idle[label]
            agent = idle.pop() if idle else original.copy()
        try:
            if self._size is not None:
                agent.prepare(self._size)  # which starts its process, unless that is running
            yield agent
        finally:
            self._give_back(agent, original)

    def fingerprints(self, size: int) -> dict[str, dict[str, str]]:
        """Each agent's fingerprint, of its files as they were when it was loaded."""
        return {
            label: fingerprint(spec, size, self.load(label).digests)
            for label, spec in self.specs.items()
        }

    def close(self) -> None:
        """End the agents' processes. One that is borrowed ends when it is given back."""
        with contextlib.ExitStack() as closing, self._lock:
            self._keeps_processes = False
            for idle in self._idle.values():
                while idle:
                    closing.callback(idle.pop().close)
            for agent in self._loaded.values():
                if agent.spec.kind.is_remote:
                    closing.callback(agent.close)

    def _load(self, label: str) -> None:
        agent = build_agent(self.specs[label], move_limit=self._move_limit, size=self._size)
        if self._size is not None:
            agent.prepare(self._size)
        with self._lock:
            stale, self._idle[label] = self._idle[label], []
            self._loaded[label] = agent
        for each in stale:
            each.close()
        if agent.has_process:
            self._give_back(agent, agent)

    def _give_back(self, agent: Agent, original: Agent) -> None:
        with self._lock:
            if self._keeps_processes and self._loaded[agent.name] is original:
                self._idle[agent.name].append(agent)
                return
        agent.close()

    def __getstate__(self) -> tuple[Any, ...]:
        return list(self.specs.values()), self._size, self._move_limit

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        AgentPool.__init__(self, *state)
        self._keeps_processes = False  # on another machine, nothing would close them

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
