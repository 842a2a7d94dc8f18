"""A batch of episodes: the kernels joined to the opponents and the solver.

Every env is a thin adapter over `Episodes`. `Episodes.step` is the whole of a step, though the
single env has a shortcut for its usual one. A lane is one env of the batch. A call that raises
leaves the state as it was.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import NDArray

from othello_env.envs import kernel
from othello_env.envs.kernel import AWAITS_REPLY, AWAITS_SOLVER, ENDED, FORFEITED, READY
from othello_env.envs.opponents import Opponent, Opponents
from othello_env.envs.referee import Referee, Scores
from othello_env.envs.results import InfoColumns, LaneMask, StepResult, View
from othello_env.envs.settings import EnvSettings, as_starts
from othello_env.errors import IllegalMoveError, InputError, InvalidMoveError, excerpt, require_int
from othello_env.game.batch import PositionBatch, arrays_of, unchecked_batch
from othello_env.game.boards import Boards, empties_of
from othello_env.game.position import Position
from othello_env.game.record import Game
from othello_env.game.squares import SIZES
from othello_env.game.streams import game_streams
from othello_env.play.players import Actions, Turns

MAX_LANES = 10_000_000
_MAX_DRAWS = 1000
_RULES, _SAMPLER = 1, 2  # the purposes of a lane's two random streams
_STANDARD_STARTS = {size: PositionBatch.initial(1, size) for size in SIZES}
_NOTHING_TO_UNDO = nullcontext()

Lanes: TypeAlias = NDArray[np.int64]


class ResetNeededError(InputError, gymnasium.error.ResetNeeded):
    """There is no episode to step: it has ended, or none has begun."""


class Episodes:
    """`count` lanes, each of which plays one episode after another on its own random stream."""

    def __init__(self, count: int, opponent: object, settings: EnvSettings) -> None:
        self.count = require_int("num_envs", count, 1, MAX_LANES)
        self.settings, self.size = settings, settings.size
        self.games = np.zeros(count, kernel.GAME)
        self._previous = np.zeros(count, kernel.GAME)
        self.streams = np.zeros(count, np.uint64)
        self._sampler_streams = np.zeros(count, np.uint64)
        self._referee = Referee(settings.solver_threads)
        self.started = False  # the first reset covers every lane
        self.opponents = (
            None if opponent is None else Opponents(Opponent(opponent, self.size), count)
        )
        if self.opponents:
            self.games["replier"] = self.opponents[0].kind
        self._choose_paths()

    def _choose_paths(self) -> None:
        """Note which shortcuts the settings and the opponents allow."""
        rules = self.settings
        outside = self.opponents is not None and self.opponents.any_outside()
        calls_python = bool(outside or rules.solve_at or rules.regret_at)
        self.steps_in_one_kernel = not calls_python and rules.observation == "binary"
        self._may_fail = calls_python or rules.opening_plies or rules.start_positions is not None

    def set_opponent(self, opponent: object, lanes: Any = None) -> None:
        """Have another opponent make the replies from now on, in some lanes or all."""
        if opponent is None or self.opponents is None:
            raise InputError(
                "an env cannot change between having an opponent and having none; make another"
            )
        chosen, replier = self.lanes(lanes), Opponent(opponent, self.size)
        self.opponents.assign(replier, chosen)
        self.games["replier"][chosen] = replier.kind
        self._choose_paths()

    def transaction(self) -> AbstractContextManager[None]:
        """Undo the block if it raises. Steps that cannot fail halfway skip the copy."""
        return self._undone_on_error() if self._may_fail else _NOTHING_TO_UNDO

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        state = self.games, self._previous, self.streams, self._sampler_streams
        saved = [array.tobytes() for array in state]
        try:
            yield
        except BaseException:
            for array, content in zip(state, saved, strict=True):
                array[:] = np.frombuffer(content, array.dtype)
            raise

    def reset(
        self,
        seeds: Sequence[int | None],
        rng: np.random.Generator,
        positions: Mapping[int, Any],
        chosen: LaneMask | None = None,
    ) -> None:
        """Begin new episodes, some from given positions. `rng` seeds lanes that never were."""
        chosen = np.ones(self.count, np.bool_) if chosen is None else chosen
        given = np.zeros(self.count, np.bool_)
        if positions:
            given[list(positions)] = True
            rows = np.zeros(self.count, np.intp)
            rows[list(positions)] = np.arange(len(positions))
            starts = as_starts(list(positions.values()), self.size)[rows]
        with self._undone_on_error():
            self._seed(seeds, chosen, None if self.started else rng)
            self.restart(chosen & ~given)
            if positions:
                self._begin(chosen & given, starts, draw=False)
        self.started = True

    def draw_from(self, rng: np.random.Generator) -> None:
        """Seed every lane anew. Before the first reset there is no need, since that does."""
        if self.started:
            self._seed([None] * self.count, np.ones(self.count, np.bool_), rng)

    def _seed(
        self, seeds: Sequence[int | None], chosen: LaneMask, rng: np.random.Generator | None
    ) -> None:
        seeded = np.array([seed is not None for seed in seeds])
        numbers = np.array([(seed or 0) % 2**64 for seed in seeds], np.uint64)
        unseeded = ~seeded & (rng is not None)
        if rng is not None and unseeded.any():
            numbers[unseeded] = rng.integers(2**64, size=unseeded.sum(), dtype=np.uint64)
        lanes = np.flatnonzero(chosen & seeded | unseeded)
        if len(lanes):
            self.streams[lanes] = game_streams(0, numbers[lanes], _RULES)
            self._sampler_streams[lanes] = game_streams(0, numbers[lanes], _SAMPLER)

    def restart(self, chosen: LaneMask) -> None:
        """Begin the next episode in the chosen lanes."""
        pool = self.settings.start_positions
        self._begin(chosen, _STANDARD_STARTS[self.size] if pool is None else pool, draw=True)

    def _begin(self, chosen: LaneMask, starts: PositionBatch, draw: bool) -> None:
        either = kernel.DRAWN if starts is _STANDARD_STARTS[self.size] else kernel.MOVER
        sides = {"black": kernel.BLACK, "white": kernel.WHITE, "random": either}
        plies, side = self.settings.opening_plies if draw else 0, sides[self.settings.color]
        boards, colours = arrays_of(starts)
        kernel.archive(self.games, self._previous, chosen)
        for _ in range(_MAX_DRAWS):
            statuses = kernel.begin(
                self.games, self.streams, chosen, boards, colours, draw, plies, side, self.size
            )
            if statuses & AWAITS_REPLY:
                statuses |= self._reply(solve_at=0)
            if not statuses & ENDED:
                return
            chosen = chosen & (self.games["status"] != READY)
        raise InputError(
            f"no episode can begin: in {_MAX_DRAWS} tries the game was over before the caller's "
            f"first move, with opening_plies={plies} and color={self.settings.color!r}"
        )

    def checked(self, actions: Any, *, allow_ended: bool = False) -> Actions:
        """The actions as an array that `step` may be given, or an error that names the lane."""
        try:
            array = np.asarray(actions)
        except (ValueError, TypeError) as error:
            raise InvalidMoveError(f"the actions do not make an array: {error}") from None
        if array.shape != (self.count,) or array.dtype.kind not in "iu":
            raise InvalidMoveError(
                f"expected {self.count} integer actions, of shape ({self.count},), "
                f"not {array.dtype} of shape {array.shape}"
            )
        checked = np.array(array, np.int64)
        refuse_illegal = self.settings.illegal == "raise"
        lane = kernel.first_refused(self.games, checked, refuse_illegal, not allow_ended, self.size)
        if lane >= 0:
            place = f"env {lane}: " if self.count > 1 else ""
            if self.games[lane]["status"] & ENDED:
                raise ResetNeededError(f"{place}the episode has ended; call reset before step")
            try:
                self.position(lane).play(array[lane])
            except (InvalidMoveError, IllegalMoveError) as error:
                raise type(error)(f"{place}{error}") from None
        return checked

    def step(self, actions: Actions, restart: LaneMask | None = None) -> StepResult:
        """Play checked actions and their replies. Ended lanes in `restart` begin anew instead."""
        rules, size = self.settings, self.size
        # 1. Solve the positions in which a move is to be judged.
        judged = self._solve_before_moving(actions) if rules.regret_at else None

        # 2. Play the caller's moves, and the random opponent's replies.
        flags = self.new_flags()
        replace = rules.illegal == "replace"
        statuses = kernel.move(
            self.games, self.streams, actions, flags, replace, rules.solve_at, size
        )

        # 3. Ask any other opponent for its replies.
        if statuses & AWAITS_REPLY:
            statuses |= self._reply(rules.solve_at)

        # 4. End the games that have reached `solve_at` with their exact scores.
        if statuses & AWAITS_SOLVER:
            lanes = self._with_status(AWAITS_SOLVER)
            scores = self._referee.scores(self.positions(lanes))
            kernel.adjudicate(self.games, lanes, scores.astype(np.int64))

        # 5. Begin new games where the last step ended one.
        if restart is not None and np.count_nonzero(restart):
            self.restart(restart)

        # 6. Work out the rewards and `info`.
        result = self.result(flags)
        if replace and statuses:
            replaced = {"illegal_move": flags[kernel.WAS_ILLEGAL]}
            result.info.append(InfoColumns(flags[kernel.MOVED], replaced))
        if judged is not None:
            self._charge_regrets(result, actions, *judged)
        if statuses & FORFEITED and rules.regret_weight:
            self._charge_forfeits(result)
        return result

    def new_flags(self) -> NDArray[np.bool_]:
        """The array in which the kernels note what a step did in each lane."""
        return np.zeros((len(kernel.FLAGS), self.count), np.bool_)

    def result(self, flags: NDArray[np.bool_]) -> StepResult:
        """A step's rewards, and the results of the episodes that it ended."""
        rules = self.settings
        rewards, counts = np.zeros(self.count), np.zeros((3, self.count), np.int64)
        replace = rules.illegal == "replace"
        penalty = rules.illegal_penalty if replace else 0.0
        by_discs = rules.reward == "discs"
        any_ended = kernel.report(self.games, by_discs, penalty, rewards, counts, flags, self.size)
        ended = flags[kernel.HAS_ENDED]
        if not any_ended:
            return StepResult(rewards, ended, [])
        columns: dict[str, NDArray[Any]] = {
            "black_discs": counts[0],
            "white_discs": counts[1],
            "score": counts[2],
            "solved": flags[kernel.WAS_SOLVED],
        }
        if not replace:  # otherwise every step reports it
            columns["illegal_move"] = flags[kernel.WAS_ILLEGAL]
        return StepResult(rewards, ended, [InfoColumns(ended, columns)])

    def _solve_before_moving(self, actions: Actions) -> tuple[Lanes, Scores] | None:
        """The lanes that are late enough for a regret, and the score of each action in them."""
        lanes = self._with_status(READY)
        lanes = lanes[empties_of(self.boards(lanes), self.size) <= self.settings.regret_at]
        if len(lanes) and self.settings.illegal == "lose":  # a forfeit needs no search
            lanes = lanes[self.positions(lanes).masks[np.arange(len(lanes)), actions[lanes]] == 1]
        if not len(lanes):
            return None
        return lanes, self._referee.move_scores(self.positions(lanes))

    def _charge_regrets(
        self, result: StepResult, played: Actions, lanes: Lanes, scores: Scores
    ) -> None:
        judged = np.zeros(self.count, np.bool_)
        values, regrets = np.zeros(self.count, np.int64), np.zeros(self.count, np.int64)
        move_scores = np.zeros((self.count, scores.shape[1]), np.int8)
        judged[lanes], values[lanes], move_scores[lanes] = True, scores.max(axis=1), scores
        regrets[lanes] = values[lanes] - move_scores[lanes, played[lanes]]
        result.info.append(
            InfoColumns(judged, {"regret": regrets, "value": values, "move_scores": move_scores})
        )
        result.rewards[:] -= self.settings.regret_weight * regrets / self.size**2

    def _charge_forfeits(self, result: StepResult) -> None:
        """Charge the most that playing on could cost, so that a forfeit is never the way out.

        A move's regret is at most twice the board's squares, and an opponent's mistakes can give
        the caller that much to lose again at every move.
        """
        lanes = self._with_status(FORFEITED)
        moves_left = np.minimum(empties_of(self.boards(lanes), self.size), self.settings.regret_at)
        result.rewards[lanes] -= 2.0 * self.settings.regret_weight * moves_left

    def _with_status(self, status: int) -> Lanes:
        lanes: Lanes = (self.games["status"] == status).nonzero()[0]
        return lanes

    def _reply(self, solve_at: int) -> int:
        assert self.opponents is not None
        statuses = 0
        for player, lanes in self.opponents.groups(self._with_status(AWAITS_REPLY)):
            turns = self._turns(lanes)
            actions = player.choose(turns)
            self.streams[lanes] = turns.streams
            statuses |= kernel.reply(self.games, lanes, actions, solve_at, self.size)
        return statuses

    def _turns(self, lanes: Lanes) -> Turns:
        def game(row: int) -> Game:
            return _game_of(self.games[lanes[row]], self.size)

        return Turns(self.positions(lanes), self.streams[lanes], game)

    def view(self) -> View:
        """Every lane's observation, mask and colour."""
        count, size = self.count, self.size
        observations = np.empty((count, kernel.PLANES, size, size), np.int8)
        masks, colours = np.empty((count, size * size + 1), np.int8), np.empty(count, np.bool_)
        kernel.observe(self.games, observations, masks, colours, size)
        return View(observations, masks, colours)

    def sample(self) -> Actions:
        """A random legal action for each lane, from streams that the games do not use."""
        self.require_started()
        actions = np.empty(self.count, np.int64)
        kernel.sample(self.games, self._sampler_streams, actions, self.size)
        return actions

    def boards(self, lanes: Lanes | None = None) -> Boards:
        """A copy of some lanes' boards, or of all."""
        lanes = self.lanes(None) if lanes is None else lanes
        boards = np.empty((len(lanes), 2), np.uint64)
        kernel.gather_boards(self.games, lanes, boards)
        return boards

    def positions(self, lanes: Lanes | None = None) -> PositionBatch:
        """Some lanes' positions, or all."""
        lanes = self.lanes(None) if lanes is None else lanes
        return unchecked_batch(self.boards(lanes), self.games["black_to_move"][lanes], self.size)

    def lane(self, lane: object) -> int:
        """A checked lane number."""
        return require_int("an env's index", lane, 0, self.count - 1)

    def lanes(self, indices: Any) -> Lanes:
        """Checked lane numbers from one, several, or None for all."""
        if indices is None:
            return np.arange(self.count, dtype=np.int64)
        lanes = np.array(list(indices) if isinstance(indices, Iterable) else [indices])
        if lanes.size and not (lanes.dtype.kind in "iu" and lanes.ndim == 1):
            raise InputError(f"envs are chosen by whole numbers, not by {excerpt(indices)}")
        if lanes.size:
            self.lane(lanes.min().item())
            self.lane(lanes.max().item())
        return lanes.astype(np.int64)

    def require_started(self) -> None:
        """Refuse to go on before the first reset."""
        if not self.started:
            raise ResetNeededError("no episode has begun; call reset first")

    def position(self, lane: int) -> Position:
        """One lane's position."""
        self.require_started()
        record = self.games[self.lane(lane)]
        return Position(record["player"], record["opponent"], record["black_to_move"], self.size)

    def game(self, lane: int) -> Game:
        """One lane's game so far, with its random opening."""
        self.require_started()
        return _game_of(self.games[self.lane(lane)], self.size)

    def last_game(self, lane: int) -> Game | None:
        """The game of the last episode that ended in a lane, even after a reset."""
        records = self.games[self.lane(lane)], self._previous[lane]
        ended = (record for record in records if record["status"] & ENDED)
        return next((_game_of(record, self.size) for record in ended), None)

    def last_placements(self, lane: int) -> list[int]:
        """The squares of the last discs placed in a lane: one a side, if a step makes two."""
        record = self.games[lane]
        squares: list[int] = record["placements"][: record["placed"]].tolist()
        return squares[-2:] if self.opponents else squares[-1:]

    def close(self) -> None:
        """Release the opponents."""
        if self.opponents:
            self.opponents.close()


def _game_of(record: Any, size: int) -> Game:
    black_began = record["start_black_to_move"]
    start = Position(record["start_player"], record["start_opponent"], black_began, size)
    game = Game.from_moves(record["placements"][: record["placed"]].tolist(), start)
    ends_in_pass = len(game.moves) % 2 != (record["black_to_move"] != black_began)
    return Game(start, (*game.moves, start.pass_action)) if ends_in_pass else game
