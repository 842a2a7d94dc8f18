import pickle

import numpy as np
import pytest

import othello_env
from othello_env import Game, InputError, Position, PositionBatch, move_text, parse_move
from othello_env.game import regions
from othello_env.play.session import Session
from tests import oracle


@pytest.mark.parametrize(
    ("size", "white", "black"),
    [(4, "b2 c3", "c2 b3"), (6, "c3 d4", "d3 c4"), (8, "d4 e5", "e4 d5")],
)
def test_the_start_has_the_four_central_discs(size, white, black):
    start = Position.initial(size=size)
    for bits, names in ((start.white, white), (start.black, black)):
        assert bits == sum(1 << parse_move(name, size) for name in names.split())
    assert (start.size, start.empties, start.pass_action) == (size, size**2 - 4, size**2)
    assert Position.parse(str(start)) == pickle.loads(pickle.dumps(start)) == start


def test_squares_are_numbered_along_the_boards_own_rows():
    assert [parse_move(text, 6) for text in ("a1", "a2", "f6", "pass")] == [0, 6, 35, 36]
    assert [move_text(action, size=4) for action in (4, 15, 16)] == ["a2", "d4", "pass"]
    for move in ("g1", "a7", 37):
        with pytest.raises(InputError, match="on 6x6"):
            parse_move(move, 6)


def test_6x6_has_the_published_counts_under_symmetry():
    level, counts = {Position.initial(6)}, []
    for _ in range(7):
        level = {each.play(move).canonical() for each in level for move in each.legal_moves()}
        counts.append(len(level))
    assert counts == [1, 3, 14, 60, 314, 1632, 9069]


@pytest.mark.parametrize("size", [4, 6, 8])
def test_neighbours_do_not_wrap_round(size):
    for square in range(size**2):
        near = [
            other
            for other in range(size**2)
            if max(abs(other // size - square // size), abs(other % size - square % size)) == 1
        ]
        assert regions.around(1 << square, size) == sum(1 << other for other in near)


@pytest.mark.parametrize("size", [4, 6])
def test_a_batch_plays_whole_games_as_positions_do(size):
    rng, batch = np.random.default_rng(0), PositionBatch.initial(64, size=size)
    texts, passes = [str(each) for each in batch], 0
    while not batch.is_over.all():
        assert batch.observations.shape == (64, 3, size, size)
        actions = (batch.masks * (1 + rng.random((64, size**2 + 1)))).argmax(axis=1)
        passes += np.count_nonzero(actions == size**2)
        pairs = zip(texts, actions.tolist(), strict=True)
        texts = [oracle.play(text, a) if oracle.legal_moves(text) else text for text, a in pairs]
        batch = batch.play(actions)
        assert [str(each) for each in batch] == texts
    assert passes
    assert batch.final_scores.tolist() == [oracle.final_score(text) for text in texts]
    assert pickle.loads(pickle.dumps(batch))[:5].size == size


@pytest.mark.parametrize("size", [4, 6])
def test_the_symmetries_of_arrays_are_those_of_positions(size):
    batch = PositionBatch([oracle.random_position(seed, 7, size) for seed in range(8)])
    chosen = np.arange(8)
    images = PositionBatch([each.transform(k) for k, each in enumerate(batch)])
    assert np.array_equal(othello_env.transform_boards(batch, chosen), images.boards)
    assert np.array_equal(othello_env.transform_boards(batch.boards, chosen, size), images.boards)
    assert np.array_equal(othello_env.transform_masks(batch.masks, chosen), images.masks)
    turned = othello_env.transform_observations(batch.observations, chosen)
    assert np.array_equal(turned, images.observations)
    actions = othello_env.transform_actions(batch.masks.argmax(axis=1), chosen, size)
    assert images.masks[chosen, actions].all()


def test_games_and_sessions_put_in_a_small_boards_pass():
    start = Position.parse("XO" + "-" * 14 + " O")
    session = Session(Game(start, ()))
    session.play("c1")
    assert session.game == Game.from_moves(["c1"], start) == Game(start, (16, 2))
    game = Game.from_moves(["c2", "b2"], size=6)
    assert (game.size, game.moves, game.transcript) == (6, (8, 7), "c2b2")


@pytest.mark.parametrize(
    "mix",
    [
        lambda: PositionBatch([Position.initial(6), Position.initial()]),
        lambda: PositionBatch(PositionBatch.initial(2).boards, size=6),
        lambda: PositionBatch(PositionBatch.initial(2), size=6),
        lambda: Position(Position.initial().player, Position.initial().opponent, size=6),
        lambda: Game.from_moves([], Position.initial(), size=6),
        lambda: othello_env.actions_to_tokens(Game.from_moves([], size=6), size=8),
    ],
)
def test_mixed_sizes_are_refused_by_both_names(mix):
    with pytest.raises(InputError, match=r"6x6.*8x8|8x8.*6x6"):
        mix()


@pytest.mark.parametrize("size", [5, 10, 0, "6", 6.0, True, None])
def test_other_sizes_are_refused(size):
    for make in (Position.initial, lambda size: PositionBatch.initial(1, size)):
        with pytest.raises(InputError, match="size must be 4, 6 or 8"):
            make(size)
