import numpy as np
import pytest

import othello_env
from othello_env import InputError
from othello_env.game.boards import as_boards, masks_of, observations_of, played
from tests import oracle

POSITIONS = [oracle.random_position(seed, 2 + 3 * seed) for seed in range(16)]
BOARDS = as_boards(POSITIONS)


@pytest.mark.parametrize("symmetry", [*range(8), np.arange(16) % 8])
def test_the_helpers_agree_with_the_rules(symmetry):
    each = np.broadcast_to(symmetry, 16)
    images = as_boards([p.transform(k) for p, k in zip(POSITIONS, each, strict=True)])
    assert np.array_equal(othello_env.transform_boards(BOARDS, symmetry), images)
    observations = othello_env.transform_observations(observations_of(BOARDS, 8), symmetry)
    assert np.array_equal(observations, observations_of(images, 8))
    assert np.array_equal(
        othello_env.transform_masks(masks_of(BOARDS, 8), symmetry), masks_of(images, 8)
    )
    actions = masks_of(BOARDS, 8).argmax(axis=1)
    moved = othello_env.transform_actions(actions, symmetry)
    after = othello_env.transform_boards(played(BOARDS, actions, 8), symmetry)
    assert np.array_equal(played(images, moved, 8), after)
    undone = othello_env.transform_actions(moved, othello_env.inverse_symmetry(symmetry))
    assert np.array_equal(undone, actions)


def test_a_single_item_and_the_pass():
    turned = othello_env.transform_observations(POSITIONS[5].observation(), 5)
    assert np.array_equal(turned, POSITIONS[5].transform(5).observation())
    assert othello_env.transform_actions(64, 5) == 64


@pytest.mark.parametrize(
    ("helper", "values", "symmetry"),
    [
        ("transform_observations", np.zeros((8, 8, 3)), 1),
        ("transform_masks", np.zeros((2, 64)), 1),
        ("transform_masks", np.zeros((2, 65)), [1, 2, 3]),
        ("transform_actions", [-1], 1),
        ("transform_actions", [3], 8),
        ("transform_boards", BOARDS, 1.0),
    ],
)
def test_bad_input_is_refused(helper, values, symmetry):
    with pytest.raises(InputError):
        getattr(othello_env, helper)(values, symmetry)
