"""What every agent has, whichever player is inside it."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from othello_env._compile.jit import Int, kernel
from othello_env.errors import InputError
from othello_env.game import rules
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import Boards
from othello_env.game.position import Position, as_position
from othello_env.game.record import Game
from othello_env.game.streams import Streams, game_streams, random_fraction, random_square
from othello_env.play.players import NO_ACTION, Actions, Player, Turns, choose_for, require_plays_on


class Agent(Player):
    """A named player, which only `make_agent` builds.

    `act` gives a move; `choose` and `prepare` serve the envs and the arena, and are not public.
    Close an agent that runs an outside engine, or use it in a `with` block. One agent serves one
    thread at a time.
    """

    _spec: Any = None  # what it was built from, which gives its fingerprint
    sizes: tuple[int, ...] = (8,)  # of one that the first release pickled

    def __init__(
        self,
        player: Player,
        name: str,
        seed: int | None,
        epsilon: float = 0.0,
        exact: int = 0,
        spec: Any = None,
    ) -> None:
        self._spec = spec
        self.name = name
        self.player = player
        self.sizes = tuple(size for size in player.sizes if spec is None or size in spec.kind.sizes)
        self._epsilon = epsilon
        self._exact = exact
        self._stream = game_streams(seed, [0])

    def act(self, position: Position | str | Game) -> int:
        """The action for a position, or for the end of a game; the pass where it is forced."""
        return ask(self, position)

    def choose(self, turns: Turns) -> Actions:
        """A legal action for each of many games, drawing on their random streams alone."""
        require_plays_on(self.name, self.sizes, turns.size)
        actions = np.empty(len(turns), np.int64)
        _pass_or_wander(turns.boards, turns.streams, self._epsilon, actions, turns.size)
        if self._exact:
            self._solve(turns, actions)
        rows = np.flatnonzero(actions == NO_ACTION)
        if len(rows):
            actions[rows] = choose_for(self.player, turns, rows)
        return actions

    @property
    def wants_history(self) -> bool:  # type: ignore[override]
        return self.player.wants_history

    def prepare(self, size: int) -> None:
        require_plays_on(self.name, self.sizes, size)
        self.player.prepare(size)

    def close(self) -> None:
        """End the agent's process, if it has one."""
        self.player.close()

    def _solve(self, turns: Turns, actions: Actions) -> None:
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


@kernel("void(uint64[:, ::1], uint64[::1], float64, int64[::1], int64)")
def _pass_or_wander(
    boards: Boards, streams: Streams, epsilon: float, actions: Actions, size: Int
) -> None:
    """Settle the forced passes and the random moves."""
    for i in range(len(boards)):
        moves = rules.legal_moves(boards[i, 0], boards[i, 1], size)
        if not moves:
            actions[i] = size * size
        elif epsilon > 0 and random_fraction(streams, i) < epsilon:
            actions[i] = random_square(streams, i, moves, size)
        else:
            actions[i] = NO_ACTION
