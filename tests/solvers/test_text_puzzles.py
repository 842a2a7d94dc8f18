from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from othello_env import InputError, Position, move_prompt, move_text
from solvers import puzzle_reward, puzzles, solve


def boards_of(rows):
    positions = [Position.parse(row["position"]).canonical() for row in rows]
    return {(position.player, position.opponent) for position in positions}


@pytest.mark.parametrize("size", [4, 6, 8])
@pytest.mark.parametrize("decisive", [False, True])
def test_rows_hold_the_solvers_scores_and_the_moves_differ(size, decisive):
    rows = puzzles(30, size, (3, 7), decisive=decisive, legal_moves=decisive)
    assert len(rows) == 30
    assert pa.Table.from_pylist(rows).to_pylist() == rows  # as `Dataset.from_list` stores them
    for row in rows:
        position = Position.parse(row["position"])
        moves = solve(position, all_moves=True).moves
        assert 3 <= position.empties <= 7
        assert row["prompt"] == [{"role": "user", "content": move_prompt(position, decisive)}]
        assert row["move_scores"] == [moves.get(action) for action in range(size * size + 1)]
        best = [action for action in sorted(moves) if moves[action] == max(moves.values())]
        assert row["best_moves"] == [move_text(action, size) for action in best]
        assert len({np.sign(score) if decisive else score for score in moves.values()}) > 1


def test_train_and_test_share_no_position_under_symmetry_whatever_the_seeds():
    train = [puzzles(400, 4, (5, 8), seed=seed) for seed in (0, 1)]
    test = puzzles(100, 4, (4, 9), "test", seed=2)
    assert [len(boards_of(rows)) for rows in (*train, test)] == [400, 400, 100]
    assert boards_of(train[0]) & boards_of(train[1])  # on this board, a leak would show
    assert not boards_of(train[0] + train[1]) & boards_of(test)


def test_the_seed_fixes_the_rows_and_more_rows_extend_fewer():
    rows = puzzles(300)
    assert puzzles(20) == rows[:20] != puzzles(20, seed=1)
    empties = Counter(Position.parse(row["position"]).empties for row in rows)
    assert sorted(empties) == list(range(4, 11))
    assert min(empties.values()) > 20


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"count": -1}, "count"),
        ({"count": 10**9}, "count"),
        ({"empties": 1}, "empties"),
        ({"empties": (8, 4)}, "empties"),
        ({"empties": (4, 50)}, "empties"),
        ({"empties": (4, 5, 6)}, "empties"),
        ({"split": "validation"}, "split"),
        ({"seed": None}, "seed"),
        ({"count": 50, "size": 4, "empties": 11}, "gave only"),
    ],
)
def test_bad_requests_are_refused(arguments, words):
    with pytest.raises(InputError, match=words):
        puzzles(**{"count": 5, **arguments})


def test_the_reward_falls_with_the_discs_lost_and_stays_above_an_illegal_moves():
    scores = [64, 64, 62, 0, -64, *[None] * 60]
    replies = ["a1", "b1", "c1", "d1", "e1", "f1", "pass", "a1 b1", ""]
    expected = [1, 1, 4 / 6, 4 / 68, 4 / 132, 0, 0, 0, 0]
    assert puzzle_reward(replies, move_scores=[scores] * 9) == expected
    assert puzzle_reward(replies, move_scores=np.array([scores] * 9, float)) == expected


def test_the_reward_takes_what_trl_passes_with_boards_mixed():
    rows = [puzzles(1, size)[0] for size in (4, 6, 8, 8, 8)]
    best = [rf"\boxed{{{row['best_moves'][0]}}}" for row in rows]
    completions = [
        best[0],
        [{"role": "assistant", "content": best[1]}],
        [{"role": "assistant", "content": [{"type": "text", "text": best[2]}]}],
        [{"role": "assistant", "content": None, "reasoning_content": best[3]}],
        [{"role": "assistant", "content": "Let me look."}, {"role": "tool", "content": best[4]}],
    ]
    columns = {key: [row[key] for row in rows] for key in rows[0]}
    columns |= {"prompts": columns.pop("prompt"), "completion_ids": [], "trainer_state": None}
    assert puzzle_reward(completions=completions, **columns) == [1, 1, 1, 0, 0]
    with pytest.raises(InputError, match="for each"):
        puzzle_reward(completions[:2], **columns)
    with pytest.raises(InputError, match="text or chat messages"):
        puzzle_reward([best] * 5, **columns)
