import pytest

from agents import grade
from othello_env import InvalidPositionError, Position, PositionBatch, transform_boards
from solvers import estimate_batch, solve, solve_batch
from tests import oracle


@pytest.mark.parametrize("length", [17, 37])
def test_a_line_that_was_cut_is_no_small_board(length):
    line = "XO" * 32 + " X"
    with pytest.raises(InvalidPositionError, match="cut short"):
        solve(line[:length])
    assert Position.parse(f"{line[: length - 1]} X").size ** 2 == length - 1


@pytest.mark.parametrize("size", [4, 6])
@pytest.mark.parametrize(
    "use",
    [
        PositionBatch,
        solve_batch,
        estimate_batch,
        lambda boards: transform_boards(boards, 1),
        lambda boards: grade("random", boards),
    ],
)
def test_a_small_boards_array_is_not_read_as_8x8(use, size):
    with pytest.raises(InvalidPositionError, match="size="):
        use(PositionBatch.initial(2, size).boards)


def test_a_stated_size_is_taken_at_its_word():
    assert PositionBatch(PositionBatch.initial(1, 6).boards, size=8).size == 8
    assert PositionBatch(PositionBatch([oracle.random_position(0, 50)]).boards).size == 8
