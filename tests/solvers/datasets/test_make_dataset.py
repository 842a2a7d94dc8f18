import numpy as np
import pytest

from othello_env import InputError
from solvers import make_dataset
from tests.stored import games_file, random_game, rows_in


def test_the_function_and_the_command_make_the_same_dataset(tmp_path, othello):
    heard = []
    summary = make_dataset(
        tmp_path,
        positions=np.int64(70),
        empties=(3, np.int8(4)),
        agent="greedy",
        progress=lambda *counts: heard.append(counts),
    )
    assert (summary["positions"], heard[0], heard[-1]) == (70, (0, 70), (70, 70))
    again = othello("dataset", tmp_path, "--positions", 70, "--empties", "3-4", "--source=greedy")
    assert "all there already" in again.out


def test_one_file_needs_no_list(tmp_path):
    file = games_file(tmp_path / "games.txt", [random_game(seed) for seed in range(3)])
    make_dataset(str(tmp_path / "out"), games="all", files=str(file))
    assert [row["game"] for row in rows_in(tmp_path / "out")] == [0, 1, 2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"empties": "10-14"}, "a pair"), ({"empties": 12}, "a pair"), ({"agent": min}, "a spec")],
)
def test_a_wrong_kind_of_argument_is_named(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        make_dataset(tmp_path / "out", positions=1, **arguments)
    assert not (tmp_path / "out").exists()


def test_the_command_explains_common_slips(tmp_path, othello):
    file = games_file(tmp_path / "games.txt", [random_game(0)])
    for options, cause in (
        (["--source", file], "--positions all"),
        (["--source", tmp_path, "--positions", 1], "once for each file"),
        (["--sample", 5, "--positions", 1], "belongs to --verify"),
        (["--verify"], "no such folder"),
    ):
        outcome = othello("dataset", tmp_path / "out", *options)
        assert (outcome.status, cause in outcome.err) == (2, True)
