"""Endgame puzzles for language models, with the exact score of every move, and their reward."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from othello_env.errors import InputError, excerpt, require_choice, require_int
from othello_env.game.batch import PositionBatch
from othello_env.game.boards import canonical_boards
from othello_env.game.position import Position
from othello_env.game.squares import ILLEGAL_SCORE, MAX_SOLVED_EMPTIES, MOVE_TEXTS, require_size
from othello_env.game.streams import game_streams
from othello_env.game.text import move_prompt, read_move
from othello_env.play.games import Games, play_games
from othello_env.play.players import NO_ACTION, Actions, RandomPlayer, Rows, Turns
from solvers.endgame.batch import solve_batch

MAX_PUZZLES = 1_000_000  # about 2 GB of rows
_GAMES_PER_BLOCK = 4096
_TEST_ONE_IN = 8
# A move that loses this many discs earns half the reward.
_HALF_REWARD_LOSS = 4


def puzzles(
    count: int,
    size: int = 8,
    empties: int | tuple[int, int] = (4, 10),
    split: str = "train",
    seed: int = 0,
    *,
    decisive: bool = False,
    legal_moves: bool = True,
) -> list[dict[str, Any]]:
    """Distinct positions in which the moves differ in score, each from its own random game.

    A row has `prompt` (chat messages), `position` (text), `move_scores` (the mover's final margin
    after each action, None where illegal) and `best_moves` (texts). With `decisive`, the choice
    of move decides between a win, a draw and a loss. `legal_moves` is as in `move_prompt`.
    Whatever the arguments, "train" and "test" share no position, even under symmetry.

    >>> row = puzzles(10, size=6, empties=4)[0]
    >>> sorted(row)
    ['best_moves', 'move_scores', 'position', 'prompt']
    """
    count, size = require_int("count", count, 0, MAX_PUZZLES), require_size(size)
    low, high = _require_empties(empties, size)
    is_test = require_choice("split", split, ("train", "test")) == "test"
    seed = require_int("seed", seed, 0)
    rows: list[dict[str, Any]] = []
    seen: set[int] = set()
    blocks = itertools.count()
    while len(rows) < count:
        positions = _random_positions(size, low, high, seed, next(blocks))
        keys = _symmetric_keys(positions)
        is_wanted = ((keys % _TEST_ONE_IN == 0) == is_test) & (positions.masks.sum(axis=1) > 1)
        fresh = []
        for row in np.flatnonzero(is_wanted).tolist():
            if int(keys[row]) not in seen:
                seen.add(int(keys[row]))
                fresh.append(row)
        had = len(rows)
        # A solve may be costly, so no more are solved than are missing.
        while fresh and (missing := count - len(rows)):
            rows += _solved_rows(positions[fresh[:missing]], decisive, legal_moves)
            del fresh[:missing]
        if len(rows) == had:
            raise InputError(
                f"random play gave only {had:,} such {split} puzzles with {low}-{high} empties; "
                "ask for fewer, a wider range of empties or a larger board"
            )
    return rows


def puzzle_reward(
    completions: Sequence[Any], move_scores: Sequence[Sequence[float | None]], **columns: Any
) -> list[float]:
    """Reward each completion, given as text or as chat messages, as TRL's `GRPOTrainer` asks.

    A legal move earns `4 / (4 + discs lost)`, which is 1 for a best move. Anything else earns 0.

    >>> scores = [6, 2, *[None] * 15]
    >>> puzzle_reward(["a1", "I play b1.", "c1", "a1 or b1"], move_scores=[scores] * 4)
    [1.0, 0.5, 0.0, 0.0]
    """
    if isinstance(completions, str) or len(completions) != len(move_scores):
        raise InputError("expected a list of completions, and a row of move_scores for each")
    rewards = []
    for completion, scores in zip(completions, move_scores, strict=True):
        # pandas and NumPy turn None into NaN.
        legal = {
            action: float(score)
            for action, score in enumerate(scores)
            if score is not None and not math.isnan(score)
        }
        action = read_move(_text_of(completion), math.isqrt(len(scores)))
        loss = max(legal.values()) - legal[action] if action in legal else math.inf
        rewards.append(_HALF_REWARD_LOSS / (_HALF_REWARD_LOSS + loss))
    return rewards


def _text_of(completion: Any) -> Any:
    """What the model said last. A tool's output, or a call of one, is no answer."""
    if not isinstance(completion, list):
        return completion
    if not all(isinstance(each, Mapping) for each in completion):
        raise InputError(f"a completion must be text or chat messages, not {excerpt(completion)}")
    said = [each.get("content") for each in completion if each.get("role") in (None, "assistant")]
    content = said[-1] if said else None
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return content or ""


def _require_empties(empties: Any, size: int) -> tuple[int, int]:
    bounds = empties if isinstance(empties, tuple | list) else (empties, empties)
    if len(bounds) != 2:
        raise InputError(f"empties must be a number or (low, high), not {excerpt(empties)}")
    most = min(size * size - 4, MAX_SOLVED_EMPTIES)
    low = require_int("empties", bounds[0], 1, most)
    # One empty square leaves no choice.
    return low, require_int("the most empties", bounds[1], max(low, 2), most)


def _random_positions(size: int, low: int, high: int, seed: int, block: int) -> PositionBatch:
    """Where a block of random games stand, each stopped at `low` to `high` empties."""
    numbers = np.arange(block * _GAMES_PER_BLOCK, (block + 1) * _GAMES_PER_BLOCK)
    stops = low + numbers % (high - low + 1)

    def side(turns: Turns, rows: Rows) -> Actions:
        actions = RandomPlayer().choose(turns)
        return np.where(turns.positions.empties > stops[rows], actions, NO_ACTION)

    starts = Games.initial(len(numbers), size)
    return play_games(starts, side, streams=game_streams(seed, numbers)).ends


def _symmetric_keys(positions: PositionBatch) -> NDArray[np.uint64]:
    """A hash of each board that its eight images share. It fixes the split, so has no seed."""
    player, opponent = canonical_boards(positions.boards.copy(), positions.size).T
    return game_streams(0, game_streams(0, player) ^ opponent)


def _solved_rows(
    positions: PositionBatch, decisive: bool, legal_moves: bool
) -> list[dict[str, Any]]:
    solved = solve_batch(positions, all_moves=True).move_scores
    assert solved is not None
    best, worst = solved.max(axis=1), solved.min(axis=1, where=solved != ILLEGAL_SCORE, initial=64)
    is_kept = np.sign(best) > np.sign(worst) if decisive else best > worst
    pairs = zip(positions[is_kept], solved[is_kept].tolist(), strict=True)
    return [_row(position, scores, legal_moves) for position, scores in pairs]


def _row(position: Position, scores: list[int], legal_moves: bool) -> dict[str, Any]:
    texts, best = MOVE_TEXTS[position.size], max(scores)
    return {
        "prompt": [{"role": "user", "content": move_prompt(position, legal_moves)}],
        "position": str(position),
        "move_scores": [None if score == ILLEGAL_SCORE else score for score in scores],
        "best_moves": [text for text, score in zip(texts, scores, strict=True) if score == best],
    }
