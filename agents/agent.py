"""An agent: a player with a name, a random stream, and the options that every agent has."""

import copy
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from agents.fingerprints import digests_of
from agents.spec import Spec
from othello_env._compile.jit import Int, kernel, prepare
from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import Boards, BoardsLike
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.streams import Streams, game_streams, random_fraction, random_square
from othello_env.play.players import (
    NO_ACTION,
    Actions,
    Player,
    Turns,
    choose_for,
    practice_turn,
    require_plays_on,
)

if TYPE_CHECKING:
    from agents.players.network import NetworkPlayer

_POSITIONS_AT_ONCE = 256  # the most that a user's `act_batch` is given


class Agent(Player):
    """A named player, from `make_agent` or `network_agent`.

    One agent serves one thread at a time. Close one that runs an outside engine, or use it in a
    `with` block. Its `sizes` are the boards that it plays on.

    >>> from agents import make_agent
    >>> with make_agent("evaluation1", seed=0) as agent:
    ...     agent.act(Position.initial().play("f5").play("d6"))
    42
    """

    def __init__(
        self, player: Player, spec: Spec, seed: int | None, digests: dict[str, str]
    ) -> None:
        self.player, self.spec, self.name = player, spec, spec.label
        self.digests = digests  # of the user's files, as they were loaded
        self.sizes = tuple(size for size in player.sizes if size in spec.kind.sizes)
        self.takes_batches, self.wants_history = player.takes_batches, player.wants_history
        is_callers = spec.kind.is_user_code and spec.player is not None
        self.has_process = player.has_process and not is_callers
        # Such an agent must not be called from two threads at once, not even through its copies.
        self.runs_user_code = spec.kind.is_user_code and not self.has_process
        self._epsilon = spec.options.get("epsilon", 0.0)
        solves_by_itself = spec.kind.searches or spec.kind.solves
        self._exact = 0 if solves_by_itself else spec.options.get("exact", 0)
        self._stream = game_streams(seed, [0])

    @property
    def network(self) -> "NetworkPlayer | None":
        """The network that plays, if it is one."""
        return getattr(self.player, "network", None)

    def act(self, position: Position | str | Game) -> int:
        """The action for a position, or for the end of a game; the pass where it is forced."""
        return ask(self, position)

    def act_many(self, positions: BoardsLike | Iterable[Game], size: int | None = None) -> Actions:
        """The action for each position or game, (N,); -1 where the game is over.

        A bare array is of 8x8 boards unless `size` is given.

        >>> from agents import make_agent
        >>> make_agent("greedy").act_many(PositionBatch.initial(100)).shape
        (100,)
        """
        batch, games = _positions_and_games(positions, size)
        streams = game_streams(int(self._stream[0]), range(len(batch) + 1))
        self._stream = streams[-1:].copy()
        turns = Turns(batch, streams[:-1], games.__getitem__ if games else None)
        actions, going = np.full(len(batch), NO_ACTION), np.flatnonzero(~batch.is_over)
        step = max(_POSITIONS_AT_ONCE, self.spec.batch_size)
        for first in range(0, len(going), step):
            rows = going[first : first + step]
            actions[rows] = choose_for(self, turns, rows)
        return actions

    def evaluate(
        self, positions: BoardsLike | Iterable[Game], size: int | None = None
    ) -> tuple[NDArray[np.float32], NDArray[np.float32] | None]:
        """A network's policy, (N, actions), and its values for the mover, (N,) or None.

        These are the network's own, with no search and no temperature. The policy gives illegal
        actions 0. A finished game has a policy of zeros, and its result as its value.

        >>> from agents import make_agent
        >>> policy, values = make_agent("ppo").evaluate([Position.initial()])
        >>> policy.shape, values.shape, np.flatnonzero(policy[0]).tolist()
        ((1, 65), (1,), [19, 26, 37, 44])
        """
        if self.network is None:
            raise InputError(f"{self.name} is not a network, so it has no policy or value")
        batch, _ = _positions_and_games(positions, size)
        require_plays_on(self.name, self.sizes, batch.size)
        return self.network.evaluate(batch)

    def close(self) -> None:
        """End the agent's process, if it has one."""
        self.player.close()

    def choose(self, turns: Turns) -> Actions:
        require_plays_on(self.name, self.sizes, turns.size)
        actions = np.empty(len(turns), np.int64)
        _choose_passes_and_random_moves(
            turns.boards, turns.streams, self._epsilon, actions, turns.size
        )
        if self._exact:
            self._solve_late_positions(turns, actions)
        rows = np.flatnonzero(actions == NO_ACTION)
        if len(rows):
            actions[rows] = choose_for(self.player, turns, rows)
        return actions

    def prepare(self, size: int) -> None:
        require_plays_on(self.name, self.sizes, size)
        self.player.prepare(size)
        prepare(_choose_passes_and_random_moves)
        if self._exact:
            from solvers.endgame.batch import solve_batch

            solve_batch(practice_turn(size).positions)

    def restart(self) -> None:
        if self.runs_user_code and self.spec.player is None:
            # A new instance of the user's class must not come from another checkpoint.
            present = digests_of(self.spec)
            if all(present.get(key) == self.digests.get(key) for key in self.spec.keywords):
                self.player.restart()

    def copy(self, seed: int | None = None) -> Self:
        """An agent for another thread. It shares the player, unless that needs a process."""
        other = copy.copy(self)
        other.player = copy.copy(self.player) if self.has_process else self.player
        other._stream = game_streams(seed, [0])
        return other

    def _solve_late_positions(self, turns: Turns, actions: Actions) -> None:
        late: NDArray[np.bool_] = (actions == NO_ACTION) & (turns.positions.empties <= self._exact)
        if late.any():
            from solvers.endgame.batch import solve_batch

            solved = solve_batch(turns.positions[late])
            actions[late] = solved.moves
            if turns.on_score is not None:
                turns.on_score(int(solved.scores[0]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"


def ask(agent: Agent, position: Position | str | Game, **conditions: Any) -> int:
    """`Agent.act`, under the conditions that `Turns` can hold, such as a clock."""
    game = position if isinstance(position, Game) else None
    now = as_position(position) if game is None else game.final
    if now.is_over:
        raise InputError("the game is over, so there is no move to choose")
    history = None if game is None else lambda _: game
    return int(agent.choose(Turns(PositionBatch([now]), agent._stream, history, **conditions))[0])


def _positions_and_games(given: Any, size: int | None) -> tuple[PositionBatch, Sequence[Game]]:
    """The positions, and a game that ends in each if any game was given."""
    if isinstance(given, Iterable) and not isinstance(given, PositionBatch | np.ndarray | str):
        given = list(given)
        if any(isinstance(each, Game) for each in given):
            games = [g if isinstance(g, Game) else Game(as_position(g), ()) for g in given]
            return as_batch([game.final for game in games], size), games
    return as_batch(given, size), ()


@kernel("void(uint64[:, ::1], uint64[::1], float64, int64[::1], int64)")
def _choose_passes_and_random_moves(
    boards: Boards, streams: Streams, epsilon: float, actions: Actions, size: Int
) -> None:
    """Fill in the forced passes and the random moves, and NO_ACTION for the rest."""
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        if not moves:
            actions[i] = size * size
        elif epsilon > 0 and random_fraction(streams, i) < epsilon:
            actions[i] = random_square(streams, i, moves, size)
        else:
            actions[i] = NO_ACTION
