"""`tree_search`: the search on a user's own function, with everything checked."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agents.networks.files import VALUE_MEANINGS
from agents.tree.simulation import MAX_NODES, MAX_SIMULATIONS, METHODS, Search, TreeResult
from othello_env.errors import InputError, RunError, excerpt, require_choice, require_int
from othello_env.game.batch import PositionBatch, as_batch
from othello_env.game.boards import Boards, BoardsLike, masks_of, observations_of
from othello_env.game.squares import MAX_SOLVED_EMPTIES
from othello_env.game.streams import game_streams
from othello_env.play.guard import describe

Evaluate: TypeAlias = Callable[[NDArray[np.int8], NDArray[np.int8]], tuple[Any, Any]]

_SLACK = 1.01  # for a value that half precision has rounded


def tree_search(
    batch: BoardsLike,
    evaluate: Evaluate,
    simulations: int = 32,
    method: str = "gumbel",
    seed: int | None = None,
    *,
    noise: bool = True,
    exact: int = 0,
    constant_shape: bool = False,
    value: str = "outcome",
    size: int | None = None,
) -> TreeResult:
    """Search a tree from each position, all in step.

    Args:
        batch: A `PositionBatch`, boards or positions.
        evaluate: Given observations, (N, 3, size, size), and masks, (N, actions), it returns
            logits, (N, actions), and values for the mover from -1 to 1, (N,), as arrays of any
            framework. It is called once for the roots, and once for each simulation that reaches
            new positions.
        simulations: For each tree. All trees together hold at most 20 million.
        method: `gumbel`, whose policy improves on the logits even with few simulations, or `puct`.
        seed: Fixes the noise.
        noise: Explore: Gumbel noise on the root's logits, or for `puct` Dirichlet noise on its
            priors and a move drawn from its visits.
        exact: The solver gives leaves with this many empties or fewer their value.
        constant_shape: Always call `evaluate` with N rows, filled up with the standard start, for
            JAX, which compiles again for each new shape.
        value: What the values mean, and so what finished games and solved leaves are worth: the
            `outcome`, 1, 0 or -1, or the `margin` in discs over the board's squares.
        size: The board's, for a bare array; 8 by default.
    """
    roots = as_batch(batch, size)
    if not callable(evaluate):
        raise InputError(f"evaluate must be a function, not {excerpt(evaluate)}")
    simulations = require_int("simulations", simulations, 1, MAX_SIMULATIONS)
    if len(roots) * simulations > MAX_NODES:
        raise InputError(
            f"{len(roots):,} positions of {simulations:,} simulations are over the limit of "
            f"{MAX_NODES:,} in all; search fewer positions at once"
        )
    search = Search(
        functools.partial(_ask, evaluate, len(roots) if constant_shape else 0, roots.size),
        roots.size,
        simulations,
        require_choice("value", value, VALUE_MEANINGS),
        require_choice("method", method, METHODS),
        require_int("exact", exact, 0, MAX_SOLVED_EMPTIES),
    )
    streams = game_streams(seed, np.arange(len(roots)))
    return search.run(roots.boards, streams if noise else None)


def _ask(evaluate: Evaluate, rows: int, size: int, boards: Boards) -> tuple[Any, Any]:
    """The user's logits and values, checked. They are asked for at least so many `rows`."""
    count, shown = len(boards), boards
    if rows > count:
        shown = np.concatenate([boards, PositionBatch.initial(rows - count, size).boards])
    try:
        answer = evaluate(observations_of(shown, size), masks_of(shown, size))
    except Exception as error:
        raise RunError(f"evaluate {describe(error)}") from error
    try:
        # A torch tensor may carry a gradient, lie on a GPU, or be of a type that NumPy lacks.
        parts = (
            each.detach().float().cpu() if hasattr(each, "detach") else each for each in answer
        )
        logits, values = (
            np.require(each, np.float32, ["C", "W"]) for each in map(np.asarray, parts)
        )
    except (TypeError, ValueError):
        raise InputError(f"evaluate must return logits and values, not {excerpt(answer)}") from None
    shape = len(shown), size * size + 1
    if logits.shape != shape or values.shape not in ((len(shown),), (len(shown), 1)):
        raise InputError(
            f"evaluate must return logits of shape {shape} and values of shape "
            f"{(len(shown),)}, not {logits.shape} and {values.shape}"
        )
    logits, values = logits[:count], values.reshape(-1)[:count]
    if not (logits.max() < np.inf and np.abs(values).max() <= _SLACK):
        _refuse_any_that_matters(PositionBatch(boards, size=size), logits, values)
    return logits, values


def _refuse_any_that_matters(batch: PositionBatch, logits: Any, values: Any) -> None:
    """The logit of an illegal action may be anything."""
    bad_logits = (~(logits < np.inf) & (batch.masks == 1)).any(axis=1)
    for row in np.flatnonzero(bad_logits | ~(np.abs(values) <= _SLACK))[:1]:
        fault = "a legal action a logit that is NaN or infinite"
        if not bad_logits[row]:
            value = "NaN" if np.isnan(values[row]) else f"{values[row]:g}"
            fault = f"the value {value}, which is not from -1 to 1"
        raise InputError(f"evaluate gave {fault}, in {batch[row]} (X is the mover)")
