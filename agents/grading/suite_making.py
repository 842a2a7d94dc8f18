"""Making a suite: varied games, one position from each, and every move's score."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import numpy as np

from agents.grading.suites import RESULT, SUFFIX, Suite, load_suite, save_suite
from agents.registry import make_agent
from othello_env._runtime.executors import open_pool
from othello_env._runtime.files import checked
from othello_env._runtime.progress import Note, ignore
from othello_env._runtime.runs import FolderFormat, Run, open_run
from othello_env.errors import InputError, require_int
from othello_env.game.boards import as_boards, canonical_boards, first_of_each, legal_squares
from othello_env.game.record import Game
from othello_env.game.squares import MAX_SOLVED_EMPTIES, MOVE_TEXTS, require_size
from othello_env.game.streams import game_streams
from othello_env.play.games import Games, play_games
from othello_env.play.players import Actions, Rows, Turns, choose_for
from solvers.datasets.plan import estimate_fingerprints
from solvers.estimates import score_moves
from solvers.limits import MAX_DEPTH, SUITE_EXACT, Limit
from solvers.results import ScoredPositions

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
# Games on 4x4 pass through few distinct positions.
DEFAULT_POSITIONS, MAX_POSITIONS = {4: 1000, 6: 3000, 8: 3000}, 100_000
_RANDOM_PLIES = 4
_GAMES_PER_POSITION = 1.5  # some games end early, or repeat another's opening
_PART = 16  # the positions that are scored and saved together


class _SuiteParameters(msgspec.Struct):
    """As suite.json holds them."""

    size: int
    positions: int
    depth: int | None
    exact_at: int
    seed: int


def make_suite(
    folder: Path,
    size: int = 8,
    positions: int | None = None,
    limit: Limit | None = None,
    seed: int = 0,
    *,
    workers: int | None = None,
    progress: Callable[[int, int], None] = ignore,
    note: Note = ignore,
) -> Suite:
    """Make or resume a suite of at least `positions`. With no depth in `limit`, all are solved."""
    size, limit = require_size(size), limit or Limit()
    positions = DEFAULT_POSITIONS[size] if positions is None else positions
    positions = require_int("positions", positions, 1, MAX_POSITIONS)
    if limit.depth is not None:
        require_int("depth", limit.depth, 1, MAX_DEPTH)
    elif size == 8:
        raise InputError("the opening of 8x8 cannot be solved; give a depth for its estimates")
    exact_at = SUITE_EXACT if limit.exact_at is None else limit.exact_at
    asked = _SuiteParameters(size, positions, limit.depth, exact_at, require_int("seed", seed, 0))
    with open_run(
        folder,
        RUN,
        msgspec.structs.asdict(asked),
        _SuiteParameters,
        # A run goes on with the default that it was begun with, which was once lower.
        adjustable=["exact_at"] if limit.exact_at is None else [],
        fingerprints=estimate_fingerprints(size, limit.depth),
        note=note,
    ) as run:
        if run.is_new:
            chosen = _choose_games(size, positions, seed)
            run.save(games=[" ".join(MOVE_TEXTS[size][m] for m in game.moves) for game in chosen])
        begun = checked(folder / RUN.manifest, run.manifest[RUN.key], _SuiteParameters, RUN.remedy)
        games = _stored_games(run, size)
        limit = Limit(limit.depth, exact_at=begun.exact_at)
        scored = _score_in_parts(run, games, limit, workers, progress)
        # Shuffled, so that the first rows are a fair sample of the whole.
        order = np.random.default_rng(seed).permutation(len(games))
        suite = Suite.of(games[order], scored[order], limit.depth)
        provenance = {key: run.manifest.get(key) for key in (RUN.key, "fingerprints")}
        save_suite(folder / RESULT, suite, {**provenance, "players": PLAYERS})
    return suite


def _stored_games(run: Run, size: int) -> Games:
    path = run.folder / RUN.manifest
    lines = checked(path, run.manifest.get("games"), list[str], RUN.remedy)
    try:
        games = Games.of([Game.from_moves(line.split(), size=size) for line in lines], size)
        if not len(games) or games.ends.is_over.any():
            raise InputError("it must list games that are not over")
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}. {RUN.remedy}") from None
    return games


def _score_in_parts(
    run: Run, games: Games, limit: Limit, workers: int | None, progress: Callable[[int, int], None]
) -> ScoredPositions:
    search = Limit(1, exact_at=MAX_SOLVED_EMPTIES) if limit.depth is None else limit

    def score_part(rows: Rows) -> Suite:
        part = games[rows]

        def make(path: Path) -> None:
            save_suite(path, Suite.of(part, score_moves(part.ends, search), limit.depth), {})

        def load(path: Path) -> Suite:
            if (stored := load_suite(path)).positions != part.ends:
                raise InputError(f"{path} holds other positions")
            return stored

        return run.shard(f"part-{rows[0]:05}{SUFFIX}", make, load)

    # Parts end where the empties change, since the cost does too.
    levels = np.split(np.arange(len(games)), np.flatnonzero(np.diff(games.ends.empties)) + 1)
    parts = [rows[first : first + _PART] for rows in levels for first in range(0, len(rows), _PART)]
    scored = []
    with open_pool(workers) as pool, closing(pool.map(score_part, parts, ahead=1)) as results:
        for rows, result in zip(parts, results, strict=True):
            scored.append(result)
            progress(int(rows[-1]) + 1, len(games))
    return ScoredPositions.joined(scored)


def _choose_games(size: int, count: int, seed: int) -> list[Game]:
    """Games cut off at distinct positions, evenly by empties, the fewest empties first."""
    games = _varied_games(size, int(_GAMES_PER_POSITION * count) + 100, seed)
    visits = games.positions()
    boards = as_boards(visits.positions, size)
    plies = np.arange(len(boards)) - np.searchsorted(visits.rows, visits.rows)
    levels = np.where(legal_squares(boards, size) != 0, visits.positions.empties, 0)
    keys = canonical_boards(boards, size)
    by_level = [np.flatnonzero(levels == level) for level in range(size**2 - 4, 0, -1)]
    distinct = np.array([len(first_of_each(keys[level])) for level in by_level])
    for quota in range(max(1, count // len(by_level)), distinct.max() + 1):
        if np.minimum(distinct, quota).sum() < count:
            continue
        # The opening chooses first, since it has the least choice.
        is_unused, chosen = np.ones(len(games), np.bool_), []
        for level in by_level:
            candidates = level[is_unused[visits.rows[level]]]
            firsts = first_of_each(keys[candidates])
            taken = candidates[np.sort(firsts)[:quota]]
            is_unused[visits.rows[taken]] = False
            chosen += taken.tolist()
        if len(chosen) >= count:
            whole = map(games.game, visits.rows[chosen].tolist())
            cut = zip(whole, plies[chosen], strict=True)
            return [Game(game.start, game.moves[:ply]) for game, ply in cut][::-1]
    raise InputError(f"the games have fewer than {count:,} distinct positions; ask for fewer")


def _varied_games(size: int, count: int, seed: int) -> Games:
    rng = np.random.default_rng(seed)
    pairings = rng.integers(len(PLAYERS), size=(count, 2))
    pairings = np.where(rng.random((count, 1)) < 0.5, pairings[:, :1], pairings)
    with ExitStack() as stack:
        players = [stack.enter_context(make_agent(spec, size=size)) for spec in PLAYERS]

        def side(turns: Turns, rows: Rows) -> Actions:
            actions = np.empty(len(rows), np.int64)
            movers = pairings[rows, turns.black_to_move.astype(np.intp)]
            for number in np.unique(movers):
                own = np.flatnonzero(movers == number)
                actions[own] = choose_for(players[number], turns, own)
            return actions

        starts, streams = Games.initial(count, size), game_streams(seed, range(count))
        return play_games(starts, side, streams=streams, opening_plies=_RANDOM_PLIES)
