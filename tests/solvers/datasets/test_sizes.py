import numpy as np
import pytest

from othello_env import Game, InputError, Position, actions_to_tokens
from solvers import load_dataset, load_games, make_dataset
from solvers.datasets.verify import verify_dataset
from tests import oracle
from tests.stored import games_file, position_of, random_game, rows_in
from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"


@pytest.mark.parametrize(("size", "agent"), [(4, None), (6, None), (6, "evaluation1")])
def test_small_boards_rows_are_minimax_under_any_symmetry(tmp_path, size, agent):
    summary = make_dataset(tmp_path, positions=30, empties=(2, 5), size=size, agent=agent)
    assert (summary["size"], summary["positions"], summary["estimated"]) == (size, 30, 0)
    assert verify_dataset(tmp_path)["problems"] == []
    (batch,) = load_dataset(tmp_path, "all", augment=True, seed=0, size=size)
    assert np.array_equal(batch.observations, batch.positions.observations)
    assert np.array_equal(batch.masks, batch.positions.masks)
    assert batch.values * size**2 == pytest.approx(batch.scores)
    for text, scores in zip(map(str, batch.positions), batch.move_scores, strict=True):
        for action in oracle.legal_moves(text):
            assert scores[action] == -oracle.minimax(oracle.play(text, action))


def test_a_range_that_reaches_the_opening_still_fills_every_split(tmp_path, othello):
    summary = othello("dataset", tmp_path, "--positions", 400, "--size", 4, "--json").json_lines[0]
    assert list(summary["by_empties"]) == [str(empties) for empties in range(1, 13)]
    assert min(summary["splits"].values()) > 15
    positions = [position_of(row, 4).canonical() for row in rows_in(tmp_path)]
    assert len({(each.player, each.opponent) for each in positions}) == 400
    shown = othello("dataset", tmp_path, "--positions", 400, "--size", 4).out
    assert "+10 to +16" in shown
    assert "+18" not in shown


def test_whole_games_of_a_small_board_are_stored_as_squares(tmp_path, othello):
    games = [random_game(seed, 6) for seed in range(8)]
    file, out = games_file(tmp_path / "games.txt", games), tmp_path / "out"
    options = {"games": "all", "files": file, "size": 6, "solve_at": 3, "validation": 0, "test": 0}
    make_dataset(out, **options)
    assert verify_dataset(out)["problems"] == []
    assert othello("convert", out, "--to", "transcript").out == file.read_text()
    (batch,) = load_games(out)
    assert (batch.tokens.shape, batch.legal_tokens.shape) == ((8, 32), (8, 33, 37))
    for row, game in enumerate(games):
        tokens = batch.tokens[row, : batch.lengths[row]]
        assert Game.from_moves(tokens - 1, size=6).moves == game.moves
        assert (batch.tokens[row] == actions_to_tokens([game])).all()
        assert batch.legal_tokens[row, range(len(tokens)), tokens].all()
        last = len(tokens) - 1
        late = Position.from_observation(batch.observations[row, last], True)
        assert batch.ply_scores[row, last] == oracle.minimax(str(late))


def test_no_small_game_is_stored_beside_its_mirror_image(tmp_path):
    game = random_game(0, 4)
    turned = Game.from_moves([move if move == 16 else 15 - move for move in game.moves], size=4)
    file = games_file(tmp_path / "games.txt", [game, turned])
    summary = make_dataset(tmp_path / "out", games="all", files=file, size=4, tokens="squares")
    assert summary["games"] == 1


def test_another_size_is_refused_naming_both(tmp_path, othello):
    make_dataset(tmp_path / "six", positions=5, empties=(2, 3), size=6)
    with pytest.raises(InputError, match=r"is for 6x6, but .* is for 8x8"):
        load_dataset(tmp_path / "six", size=8)
    with pytest.raises(InputError, match=r"is for 8x8, but .* is for 4x4"):
        load_games(SAMPLES / "dataset-games", size=4)
    with pytest.raises(InputError, match="size was 6 and is now 8"):
        make_dataset(tmp_path / "six", positions=5, empties=(2, 3))
    (tmp_path / "eight.obf").write_text(f"{oracle.random_position(0, 3)};\n")
    for folder, *more in (
        ["new", "--size", 6, "--source", "ppo"],
        ["new", "--size", 6, "--source", tmp_path / "eight.obf"],
    ):
        outcome = othello("dataset", tmp_path / folder, "--positions", 5, "--empties", "2-3", *more)
        assert (outcome.status, "6x6" in outcome.err, "8x8" in outcome.err) == (2, True, True)
