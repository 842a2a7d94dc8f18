"""Putting questions to an agent, on as many threads as it allows."""

import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from agents.grading.judge import Answers, Judge
from agents.grading.questions import Questions
from agents.grading.scoresheet import Opinions
from agents.registry import as_spec, build_agent
from othello_env._runtime.executors import Pool
from othello_env.envs.opponents import is_table
from othello_env.game.batch import PositionBatch
from othello_env.play.guard import as_player
from othello_env.play.players import Actions, Player, require_plays_on

_Task = TypeVar("_Task")


class Examinee:
    """An agent, of which each thread borrows a player. `made` closes those that are built."""

    def __init__(self, agent: object, size: int, made: ExitStack) -> None:
        spec = as_spec(agent) if isinstance(agent, str) or is_table(agent) else None
        self._spec, self._size, self._made = spec, size, made
        self._idle: queue.SimpleQueue[Player] = queue.SimpleQueue()
        first = as_player(agent) if spec is None else self._build()
        require_plays_on(getattr(first, "name", "the agent"), first.sizes, size)
        self._idle.put(first)
        self.wants_history = first.wants_history
        self.is_engine = spec is not None and spec.kind.is_engine
        # A user's code need not be thread-safe, and only the calling thread hears Ctrl-C.
        self.is_threaded = spec is not None and not spec.kind.is_user_code

    def _build(self) -> Player:
        assert self._spec is not None
        return self._made.enter_context(build_agent(self._spec, size=self._size))

    @contextmanager
    def borrowed(self) -> Iterator[Player]:
        try:
            player = self._idle.get_nowait()
        except queue.Empty:
            player = self._build()
        yield player
        self._idle.put(player)


def examine(
    agent: Examinee,
    ask: Callable[[Player, _Task], tuple[Questions, Actions]],
    tasks: Iterable[_Task],
    judge: Judge,
    pool: Pool,
    threaded: bool,
) -> Generator[tuple[Answers, Opinions | None], None, None]:
    """The marked answers to each task, in order. Unless `threaded`, only marking is in the pool."""

    def answer(task: _Task) -> tuple[Questions, Actions, Opinions | None]:
        with agent.borrowed() as player:
            questions, actions = ask(player, task)
            return questions, actions, _opinions(player, questions.positions)

    def mark(given: tuple[Questions, Actions, Opinions | None]) -> tuple[Answers, Opinions | None]:
        return judge.mark(*given[:2]), given[2]

    if threaded:
        return pool.map(lambda task: mark(answer(task)), tasks)
    return pool.map(mark, map(answer, tasks))


def _opinions(player: Player, positions: PositionBatch) -> Opinions | None:
    """What the player's value head says, if it has one."""
    network = getattr(player, "network", None)
    if network is None or (values := network.evaluate(positions)[1]) is None:
        return None
    return Opinions(values, network.value_meaning)
