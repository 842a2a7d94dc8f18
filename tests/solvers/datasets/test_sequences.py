import numpy as np

from othello_env import PASS, Game, Position, move_text
from othello_env.game.symmetry import ACTION_IMAGES
from solvers import load_games
from tests import oracle
from tests.stored import games_file, random_game, rows_in

# Othello-GPT's vocabulary: the letter is the row.
VOCABULARY = ["pad"] + [
    letter + digit
    for letter in "abcdefgh"
    for digit in "12345678"
    if letter + digit not in ("d4", "d5", "e4", "e5")
]
WIPE_OUT = Game.from_moves(["d3", "c3", "b3", "d2", "e1", "d6", "d7", "e3", "f4"])


def game_of(tokens):
    return Game.from_moves(VOCABULARY[token] for token in tokens if token)


def test_tokens_lengths_and_scores_of_games_from_a_file(tmp_path, othello):
    unfinished = Game.from_moves(["f5", "d6"])
    images = [Game.from_moves(ACTION_IMAGES[8][k][list(WIPE_OUT.moves)]) for k in (3, 4, 7)]
    file = games_file(tmp_path / "games.txt", [WIPE_OUT, *images, unfinished, random_game(3)])
    (tmp_path / "bare.obf").write_text(f"{oracle.random_position(0, 9)};\n")
    sources = ["--source", file, "--source", tmp_path / "bare.obf"]
    outcome = othello("dataset", tmp_path / "out", "--games", "all", *sources)
    assert "Left out 1 of the records" in outcome.err
    short, cut, whole = rows_in(tmp_path / "out")
    assert (short["length"], short["score"], game_of(short["tokens"])) == (9, 64, WIPE_OUT)
    assert (cut["tokens"], cut["length"], cut["score"]) == ([41, 28] + [0] * 58, 2, None)
    assert game_of(whole["tokens"]) == random_game(3)
    assert "Left out 3 of the games: they repeat others" in outcome.err
    (batch,) = load_games(tmp_path / "out", "all")
    assert sorted(batch.games) == [0, 4, 5]
    assert np.isnan(batch.scores).sum() == 1
    assert batch.observations is None


def test_each_ply_has_its_board_its_legal_moves_and_its_exact_value(tmp_path, othello):
    outcome = othello(
        "dataset", tmp_path, "--games", 25, "--solve-at", 4, "--source", "random", "--verify"
    )
    assert outcome.status == 0
    (batch,) = load_games(tmp_path, "all")
    games = [game_of(tokens) for tokens in batch.tokens]
    assert any(PASS in game.moves for game in games)
    for row, game in enumerate(games):
        steps = [position for position in game.positions() if not position.must_pass]
        assert len(steps) == batch.lengths[row] + 1
        assert batch.scores[row] == game.final.score * (1 if game.final.black_to_move else -1)
        for step, position in enumerate(steps):
            shown = batch.observations[row, step], batch.black_to_move[row, step]
            assert Position.from_observation(*shown) == position
            legal = {VOCABULARY[token] for token in np.flatnonzero(batch.legal_tokens[row, step])}
            assert legal == set(map(move_text, position.legal_moves()))
            before = steps[max(step - 1, 0)]
            flipped = before.black & position.white | before.white & position.black
            assert (
                sum(1 << int(square) for square in np.flatnonzero(batch.flips[row, step]))
                == flipped
            )
            if position.empties <= 4 or position.is_over:
                assert batch.ply_scores[row, step] == oracle.minimax(str(position))
            else:
                assert np.isnan(batch.ply_scores[row, step])


def test_a_game_cut_off_before_a_forced_pass_shows_the_next_tokens(tmp_path, othello):
    game = next(game for game in map(random_game, range(99)) if PASS in game.moves)
    ply = game.moves.index(PASS)
    file = games_file(tmp_path / "games.txt", [Game.from_moves(game.moves[:ply])])
    othello("dataset", tmp_path / "out", "--games", 1, "--plies", "--source", file)
    (batch,) = load_games(tmp_path / "out", "all")
    shown = batch.observations[0, ply], batch.black_to_move[0, ply]
    assert Position.from_observation(*shown) == game.positions()[ply + 1]


def test_padding_is_empty_and_unsolved(tmp_path, othello):
    file = games_file(tmp_path / "games.txt", [WIPE_OUT])
    othello("dataset", tmp_path / "out", "--games", 1, "--plies", "--source", file)
    (batch,) = load_games(tmp_path / "out", "all")
    assert batch.ply_scores[0, 9] == -64
    assert np.isnan(batch.ply_scores[0, 10:]).all()
    assert not batch.observations[0, 10:].any()
    assert not batch.legal_tokens[0, 9:].any()
    assert batch.flips[0].any(axis=(1, 2)).tolist() == [False] + [True] * 9 + [False] * 51
