"""Making a suite: varied games, one position from each, and every move's score."""

import functools
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents.grading.suites import RESULT, SUFFIX, Suite
from agents.registry import make_agent
from othello_env._runtime.executors import open_pool
from othello_env._runtime.files import checked
from othello_env._runtime.progress import ignore
from othello_env._runtime.runs import FolderFormat, exclusive_folder
from othello_env.errors import InputError, require_int
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import as_boards, canonical_boards, legal_squares
from othello_env.game.record import Game
from othello_env.game.squares import MAX_SOLVED_EMPTIES, MOVE_TEXTS, require_size
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_in_step
from othello_env.play.players import Actions, RandomPlayer, Rows, Turns, choose_for
from solvers import estimates
from solvers.datasets.plan import estimate_fingerprints
from solvers.limits import MAX_DEPTH, SUITE_EXACT, Limit

RUN = FolderFormat("suite.json", "othello-suite-run", 1, "Make the suite again in a new folder.")
# From chance to strong play. In half of the games one of them takes both sides.
PLAYERS = (
    "random",
    "greedy:epsilon=0.05",
    "evaluation1:epsilon=0.05",
    "mcts:playouts=20",
    "search:depth=1,epsilon=0.05",
    "search:depth=2,epsilon=0.05",
    "search:depth=4,exact=8,epsilon=0.02",
)
MAX_POSITIONS = 100_000
_RANDOM_PLIES = 4
_GAMES_A_POSITION = 1.5  # some games end early, or repeat another's opening
_PART = 16  # the positions that are scored and saved together


@dataclass(frozen=True, kw_only=True)
class SuitePlan:
    """What decides a suite. With no `depth`, every position is solved."""

    size: int = 8
    positions: int = 3000
    depth: int | None = None
    exact_at: int = SUITE_EXACT
    seed: int = 0

    def __post_init__(self) -> None:
        require_int("positions", self.positions, 1, MAX_POSITIONS)
        require_int("exact_at", self.exact_at, 0, MAX_SOLVED_EMPTIES)
        require_int("seed", self.seed, 0)
        if self.depth is not None:
            require_int("depth", self.depth, 1, MAX_DEPTH)
        if require_size(self.size) == 8 and self.depth is None:
            raise InputError("the opening of 8x8 cannot be solved; give a depth for its estimates")


def make_suite(
    folder: Path,
    plan: SuitePlan,
    *,
    workers: int | None = None,
    progress: Callable[[int, int], None] = ignore,
) -> Suite:
    """Make the suite, or go on with it, and save it in `folder` as `RESULT`."""
    prints = estimate_fingerprints(plan.size, plan.depth)
    with exclusive_folder(folder, RUN.manifest), open_pool(workers) as pool:
        record: dict[str, Any] = {"parameters": asdict(plan), "fingerprints": prints}
        manifest = RUN.reopen(folder, record["parameters"], SuitePlan, fingerprints=prints)
        if manifest is None:
            texts = MOVE_TEXTS[plan.size]
            lines = [" ".join(texts[move] for move in game.moves) for game in _choose(plan)]
            RUN.write(folder, manifest := {**record, "games": lines})
        games = _stored_games(folder / RUN.manifest, manifest.get("games"), plan.size)
        # Parts end where the empties change, since the cost does too.
        levels = np.split(np.arange(len(games)), np.flatnonzero(np.diff(games.ends.empties)) + 1)
        parts = [
            rows[first : first + _PART] for rows in levels for first in range(0, len(rows), _PART)
        ]
        scored: list[Suite] = []
        with closing(pool.map(functools.partial(_part, folder, plan, games), parts, 1)) as results:
            for rows, part in zip(parts, results, strict=True):
                scored.append(part)
                progress(int(rows[-1]) + 1, len(games))
        # Shuffled, so that the first rows are a fair sample of the whole.
        suite = Suite.joined(scored, np.random.default_rng(plan.seed).permutation(len(games)))
        suite.save(folder / RESULT, {**record, "players": PLAYERS})
    return suite


def score_moves(
    positions: PositionBatch, plan: SuitePlan
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each move's score, NaN where illegal, and whether each position's are exact."""
    exact_at = MAX_SOLVED_EMPTIES if plan.depth is None else plan.exact_at
    values = estimates.score_moves(positions, Limit(plan.depth or 1, exact_at=exact_at))
    return values.move_scores, values.exact


def _stored_games(path: Path, lines: object, size: int) -> Games:
    listed = checked(path, lines, list[str], RUN.remedy)
    try:
        games = Games.of([Game.from_moves(line.split(), size=size) for line in listed], size)
        if not len(games) or games.ends.is_over.any():
            raise InputError("it must list games that are not over")
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}. {RUN.remedy}") from None
    return games


def _part(folder: Path, plan: SuitePlan, every: Games, rows: Rows) -> Suite:
    path, games = folder / f"part-{rows[0]:05}{SUFFIX}", every[rows]
    if not path.exists():
        Suite(games, *score_moves(games.ends, plan), plan.depth).save(path, {})
    part = Suite.load(path)
    if part.games.ends != games.ends:
        raise InputError(f"{path} holds other positions. Delete it, and it will be made again.")
    return part


def _choose(plan: SuitePlan) -> list[Game]:
    """Games cut off at distinct positions, evenly by empties, the fewest empties first."""
    games = _varied_games(plan, int(_GAMES_A_POSITION * plan.positions) + 100)
    visits = games.positions()
    boards = as_boards(visits.positions, plan.size)
    plies = np.arange(len(boards)) - np.searchsorted(visits.rows, visits.rows)
    levels = np.where(legal_squares(boards, plan.size) != 0, visits.positions.empties, 0)
    keys = canonical_boards(boards, plan.size)
    at_level = [np.flatnonzero(levels == level) for level in range(plan.size**2 - 4, 0, -1)]
    distinct = np.array([len(np.unique(keys[at], axis=0)) for at in at_level])
    for quota in range(max(1, plan.positions // len(at_level)), distinct.max() + 1):
        if np.minimum(distinct, quota).sum() < plan.positions:
            continue
        # The opening chooses first, since it has the least choice.
        free, chosen = np.ones(len(games), np.bool_), []
        for at in at_level:
            at = at[free[visits.rows[at]]]
            at = at[np.sort(np.unique(keys[at], axis=0, return_index=True)[1])[:quota]]
            free[visits.rows[at]] = False
            chosen += at.tolist()
        if len(chosen) >= plan.positions:
            whole = (games.game(visits.rows[visit]) for visit in chosen)
            cut = zip(whole, plies[chosen], strict=True)
            return [Game(game.start, game.moves[:ply]) for game, ply in cut][::-1]
    raise InputError(f"the games have fewer than {plan.positions:,} distinct positions to offer")


def _varied_games(plan: SuitePlan, count: int) -> Games:
    rng = np.random.default_rng(plan.seed)
    seats = rng.integers(len(PLAYERS), size=(count, 2))
    seats = np.where(rng.random((count, 1)) < 0.5, seats[:, :1], seats)
    with ExitStack() as made:
        players = [made.enter_context(make_agent(spec, size=plan.size)) for spec in PLAYERS]

        def side(turns: Turns, rows: Rows) -> Actions:
            if turns.positions.empties[0] > plan.size**2 - 4 - _RANDOM_PLIES:
                return RandomPlayer().choose(turns)
            actions = np.empty(len(rows), np.int64)
            movers = seats[rows, turns.black_to_move.astype(np.intp)]
            for number in np.unique(movers):
                own = np.flatnonzero(movers == number)
                actions[own] = choose_for(players[number], turns, own)
            return actions

        starts = Games.at(PositionBatch.initial(count, plan.size))
        return play_in_step(starts, side, side, game_streams(plan.seed, range(count)))
