"""Asking whether the side to move can force a goal: the limits, the deepening and the line."""

import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import prepare
from othello_env._runtime.threads import new_stop_flag, supervise
from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.position import Position, as_position
from solvers.threats.games import OthelloAdapter, PhutballAdapter
from solvers.threats.phutball import Phutball
from solvers.threats.search import FULL_WIDTH
from solvers.threats.state import (
    ATTACKER,
    DEFENDER,
    MAX_DEPTH,
    NO_MOVE,
    OUT_OF_CALLS,
    OUT_OF_NODES,
    RUNNING,
    STATE_FIELDS,
    TOLD_TO_STOP,
)

_UNLIMITED = 2**63 - 1
_QUICK = 20_000  # nodes: a few milliseconds, for which Ctrl-C can wait
_NEVER = new_stop_flag()
_CAUSES = {OUT_OF_NODES: "nodes", OUT_OF_CALLS: "limit", TOLD_TO_STOP: "time"}


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer to a tactical question.

    A proof has a `line`: both sides' moves, ending with the one that reaches the goal. Othello's
    are actions, and Phutball's are tuples of points. A lambda search's proof also has the lowest
    `order` that works and the `zone` of squares that it depends on. `stopped_by` is `nodes`,
    `time`, `limit` or `interrupt` if that is why the result is unknown. `first_moves`, if asked
    for, are all those that force the goal. `prove` has an example.
    """

    result: Literal["proved", "refuted", "unknown"]
    nodes: int
    line: tuple[Any, ...] = ()
    order: int | None = None
    zone: tuple[Any, ...] | None = None
    stopped_by: str | None = None
    first_moves: tuple[int, ...] | None = None


class SearchInterrupt(KeyboardInterrupt):
    """Ctrl-C, with the unknown verdict of the search that it ended."""

    def __init__(self, verdict: Verdict) -> None:
        super().__init__()
        self.verdict = verdict

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.verdict,)


class _StoppedError(Exception):
    """A limit was reached."""


def prove(
    position: Position | Phutball | str,
    goal: str | None = None,
    depth: int = 3,
    *,
    all_moves: bool = False,
    **options: Any,
) -> Verdict:
    """Whether the side to move can force `goal` within `depth` of its own turns.

    Othello's goals are `corner` (the default), `wipeout` and a square's name; Phutball's is
    `score`. `all_moves` lists, in Othello, every first move that forces the goal. The options are:

    - `order`: search to this order only, so that a failure is `unknown`. Without it every order
      is tried and then a full-width search, which alone can refute.
    - `limit`: stop after this many recursive calls of the search's own order.
    - `killers`, `zones`: on by default; they change the work and never the answer.
    - `full_width`: leave the lambda searches out.
    - `max_nodes`, `timeout` (seconds): Phutball has a budget of 50 million nodes by default.

    >>> verdict = prove("-OX------------- X", "corner", depth=1)
    >>> verdict.result, verdict.line, verdict.zone
    ('proved', (0,), (0, 1, 2))
    """
    game = "phutball" if isinstance(position, Phutball) else "othello"
    return Prover(game, goal, depth, **options).prove(position, all_moves)


class Prover:
    """One question, checked once and then put to many positions by one thread."""

    def __init__(
        self,
        game: str,
        goal: str | None,
        depth: int,
        *,
        order: int | None = None,
        limit: int | None = None,
        killers: bool = True,
        zones: bool = True,
        full_width: bool = False,
        max_nodes: int | None = None,
        timeout: float | None = None,
    ) -> None:
        is_othello = require_choice("game", game, ("othello", "phutball")) == "othello"
        self._game: OthelloAdapter | PhutballAdapter
        self._game = OthelloAdapter(goal) if is_othello else PhutballAdapter(goal)
        self.goal = self._game.goal
        self.depth = require_int("depth", depth, 1, MAX_DEPTH)
        self._order = None if order is None else require_int("order", order, 0)
        self._limit = _UNLIMITED if limit is None else require_int("limit", limit, 0, _UNLIMITED)
        if full_width and (order is not None or limit is not None):
            raise InputError("a full-width search has no order and no limit on its calls")
        self._full_width = full_width
        if timeout is not None and not (isinstance(timeout, numbers.Real) and timeout > 0):
            raise InputError(
                f"timeout must be a positive number of seconds, not {excerpt(timeout)}"
            )
        self._timeout = timeout
        if max_nodes is None:
            max_nodes = self._game.default_max_nodes or _UNLIMITED
        self._states = np.zeros(1, STATE_FIELDS)
        self._boards = np.zeros(1, self._game.board_fields)
        self._state = self._states[0]
        self._max_nodes = require_int("max_nodes", max_nodes, 1, _UNLIMITED)
        self._state["use_killers"], self._state["use_zones"] = bool(killers), bool(zones)

    @property
    def threats_renewed(self) -> int:
        """How many parries the last search beat at the first try, with the threat's own move."""
        return int(self._state["threats_renewed"])

    def prove(self, position: Position | Phutball | str, all_moves: bool = False) -> Verdict:
        """The verdict on one position. Ctrl-C raises `SearchInterrupt`."""
        if isinstance(self._game, OthelloAdapter):
            position = as_position(position)
        elif all_moves or not isinstance(position, Phutball):
            raise InputError("Phutball takes a Phutball position, and cannot list all its moves")
        try:
            prepare(self._game.searches.run)
            # Most questions are over sooner than a thread starts, so try those without one.
            if self._timeout is None:
                verdict = self._attempt(position, all_moves, _NEVER, min(_QUICK, self._max_nodes))
                if verdict.stopped_by != "nodes" or self._max_nodes <= _QUICK:
                    return verdict
            verdicts: list[Verdict] = []
            stop = new_stop_flag()

            def search() -> None:
                verdicts.append(self._attempt(position, all_moves, stop, self._max_nodes))

            supervise([search], stop, timeout=self._timeout)
        except KeyboardInterrupt:
            raise SearchInterrupt(self._verdict("unknown", stopped_by="interrupt")) from None
        return verdicts[0]

    def find_tactics(
        self, positions: Iterable[Position], min_turns: int = 1
    ) -> Iterator[tuple[Position, Verdict]]:
        """The verdict on each unfinished position, with every first move of a proof.

        Left out are a position that has been proved before, and one whose goal can be forced in
        fewer than `min_turns` turns.
        """
        limits: dict[str, Any] = {"max_nodes": self._max_nodes, "timeout": self._timeout}
        quicker = Prover("othello", self.goal, max(1, min_turns - 1), **limits)
        proved: set[Position] = set()
        for position in positions:
            if position in proved or position.is_over:
                continue
            if min_turns > 1 and quicker.prove(position).result == "proved":
                continue
            verdict = self.prove(position, all_moves=True)
            if verdict.result == "proved":
                proved.add(position)
            yield position, verdict

    def _attempt(
        self, position: Any, all_moves: bool, stop: NDArray[np.uint64], max_nodes: int
    ) -> Verdict:
        state = self._state
        state["nodes"], state["max_nodes"], state["threats_renewed"] = 0, max_nodes, 0
        state["stopped"], state["stop_flag"], state["killers"] = RUNNING, stop.ctypes.data, NO_MOVE
        try:
            return self._decide(position, all_moves)
        except _StoppedError:
            return self._verdict("unknown", stopped_by=_CAUSES[state["stopped"]])

    def _verdict(self, result: Any, **fields: Any) -> Verdict:
        return Verdict(result, int(self._state["nodes"]), **fields)

    def _decide(self, position: Any, all_moves: bool) -> Verdict:
        depth = self._useful_depth(position)
        highest = depth - 1 if self._order is None else min(self._order, depth - 1)
        orders = [] if self._full_width else list(range(highest + 1))
        if self._order is None:
            orders.append(FULL_WIDTH)
        found = self._deepen(position, orders, depth, self._limit)
        if found is None:
            return self._verdict("refuted" if self._order is None else "unknown")
        order, turns = found
        words = self._state["zone"][0].astype("<u8").tobytes()
        zone = self._game.zone(position, int.from_bytes(words, "little"))
        proof = {} if order == FULL_WIDTH else {"order": order, "zone": zone}
        line = self._line(position, order, turns)
        first_moves = self._first_moves(position) if all_moves else None
        return self._verdict("proved", line=line, first_moves=first_moves, **proof)

    def _useful_depth(self, position: Position | Phutball) -> int:
        # In Othello each pair of turns fills a square.
        if isinstance(position, Position):
            return max(1, min(self.depth, position.empties))
        return self.depth

    def _deepen(
        self, position: Any, orders: list[int], depth: int, limit: int = _UNLIMITED
    ) -> tuple[int, int] | None:
        """The first of `orders` with a proof, and the fewest turns in which it has one."""
        for order in orders:
            # A lambda search with fewer turns than these would only repeat a lower order.
            for turns in [1] if order == 0 else range(max(order + 1, 1), depth + 1):
                is_limited = self._order is None or order == orders[-1]
                self._state["limited_order"] = order
                self._state["calls_left"] = limit if is_limited else _UNLIMITED
                if self._run(position, ATTACKER, order, turns):
                    return order, turns
        return None

    def _run(self, position: Any, mover: int, order: int, turns: int) -> bool:
        self._game.load(self._boards[0], position, mover)
        needed = self._game.searches.run(self._states, self._boards, mover, order, turns)
        if self._state["stopped"] != RUNNING:
            raise _StoppedError
        return bool(needed)

    def _line(self, position: Any, order: int, turns: int) -> tuple[Any, ...]:
        """Follow the proof just found: play its move and the best defence, and search again."""
        line = []
        while True:
            for mover in (ATTACKER, DEFENDER):
                spelled = self._state["opening"][mover, : self._state["opening_lengths"][mover]]
                line.append(self._game.move(position, spelled.tolist(), mover))
                if turns == 1:
                    return tuple(line)
                position = position.play(line[-1])
            orders = [FULL_WIDTH] if order == FULL_WIDTH else list(range(order + 1))
            found = self._deepen(position, orders, turns - 1)
            assert found is not None, "a proof holds after every defence"
            order, turns = found

    def _first_moves(self, position: Position) -> tuple[int, ...]:
        assert isinstance(self._game, OthelloAdapter)
        return tuple(
            action
            for action in position.legal_moves()
            if self._game.is_goal(position, action)
            or any(
                self._run(position.play(action), DEFENDER, FULL_WIDTH, turns)
                for turns in range(1, self._useful_depth(position))
            )
        )
