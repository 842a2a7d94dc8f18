import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest

from othello_env import (
    PASS,
    IllegalMoveError,
    InputError,
    InvalidMoveError,
    Position,
    PositionBatch,
    move_text,
    transform_boards,
)
from solvers import solve, solve_batch
from tests import oracle

POSITIONS = [oracle.random_position(seed, 3 + seed % 5) for seed in range(12)]
BATCH = PositionBatch(POSITIONS)


def test_whole_games_follow_single_positions():
    rng, batch = np.random.default_rng(0), PositionBatch.initial(150)
    singles, passes = [Position.initial()] * 150, 0
    for _ in range(70):
        assert list(batch) == singles
        assert np.array_equal(batch.observations, [each.observation() for each in singles])
        masks = batch.masks
        assert [np.flatnonzero(row).tolist() for row in masks] == [p.legal_moves() for p in singles]
        assert batch.is_over.tolist() == [each.is_over for each in singles]
        assert batch.empties.tolist() == [each.empties for each in singles]
        assert batch.final_scores.tolist() == [p.score if p.is_over else 0 for p in singles]
        actions = np.where(batch.is_over, -7, (masks + rng.random(masks.shape)).argmax(axis=1))
        passes += (actions == PASS).sum()
        batch = batch.play(actions)
        singles = [p if p.is_over else p.play(a) for p, a in zip(singles, actions, strict=True)]
    assert passes
    assert batch.is_over.all()
    assert (batch.observations.dtype, batch.masks.dtype, batch.size) == (np.int8, np.int8, 8)


def test_every_way_to_make_one_agrees():
    assert PositionBatch(map(str, POSITIONS)) == PositionBatch(BATCH) == BATCH
    assert PositionBatch(BATCH.boards, BATCH.black_to_move) == BATCH
    assert PositionBatch(BATCH.boards).black_to_move.all()
    assert PositionBatch(BATCH.boards) != BATCH
    assert pickle.loads(pickle.dumps(BATCH)) == copy.deepcopy(BATCH) == BATCH
    assert PositionBatch([]).play([]).observations.shape == (0, 3, 8, 8)


def test_rows_are_chosen_as_in_an_array():
    assert (BATCH[3], BATCH[np.int8(-1)], len(BATCH)) == (POSITIONS[3], POSITIONS[-1], 12)
    assert list(BATCH[::-3]) == POSITIONS[::-3]
    assert list(BATCH[[5, 5, -1]]) == [POSITIONS[5], POSITIONS[5], POSITIONS[-1]]
    assert list(BATCH[BATCH.empties == 4]) == [each for each in POSITIONS if each.empties == 4]
    assert not len(BATCH[[]])
    for rows in (12, [12], np.ones(3, bool), [[0, 1]]):
        with pytest.raises(IndexError):
            BATCH[rows]


def test_nothing_changes_it():
    boards = BATCH.boards.copy()
    batch = PositionBatch(boards, BATCH.black_to_move)
    boards[:] = batch.observations[:] = batch.masks[:] = 0
    batch.play([move_text(action) for action in batch.masks.argmax(axis=1)])
    for array in (batch.boards, batch.black_to_move):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    with pytest.raises(AttributeError):
        batch.boards = boards
    assert list(batch) == POSITIONS


@pytest.mark.parametrize(
    ("actions", "error", "cause"),
    [
        ([19, 0], IllegalMoveError, "position 1: a1 is illegal"),
        ([19, PASS], IllegalMoveError, "position 1: pass is illegal"),
        ([-1, 19], InvalidMoveError, "position 0: action -1 is out of range"),
        ([19], InvalidMoveError, "expected 2 integer actions"),
        ([19.0, 19.0], InvalidMoveError, "float64"),
    ],
)
def test_bad_actions_are_named(actions, error, cause):
    with pytest.raises(error, match=cause):
        PositionBatch.initial(2).play(actions)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: PositionBatch(np.ones((2, 2), np.uint64)), "both sides"),
        (lambda: PositionBatch(np.zeros((2, 2))), "uint64"),
        (lambda: PositionBatch(POSITIONS[0]), "a list of positions"),
        (lambda: PositionBatch(POSITIONS, True), "their own colours"),
        (lambda: PositionBatch(BATCH.boards, [True]), "one bool or 12"),
        (lambda: PositionBatch.initial(-1), "count"),
        (lambda: PositionBatch.initial(2, size=7), "size"),
    ],
)
def test_bad_input_is_named(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_whatever_takes_positions_takes_one():
    assert solve_batch(BATCH).scores.tolist() == [solve(each).score for each in POSITIONS]
    assert np.array_equal(transform_boards(BATCH, 5), transform_boards(POSITIONS, 5))
    envs = gym.make_vec("Othello-v0", 12, opponent=None)
    assert np.array_equal(envs.reset(options={"position": BATCH})[0], BATCH.observations)
    assert envs.positions == BATCH
    env = gym.make("Othello-v0", start_positions=BATCH)
    env.reset(seed=0)
    assert env.position in POSITIONS
    env.reset(options={"position": BATCH[4:5]})
    assert env.position == POSITIONS[4]
