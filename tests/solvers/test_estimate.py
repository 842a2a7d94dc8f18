import dataclasses
import pickle
import threading

import numpy as np
import pytest

from othello_env import PASS, Game, InputError, Position, PositionBatch
from othello_env.play.games import Games, play_games
from solvers import (
    EstimateInterrupted,
    deepening,
    estimate,
    estimate_batch,
    review,
    solve,
    solve_batch,
)
from solvers.endgame.single import SolverCall
from solvers.estimates import warm_up
from tests import oracle
from tests.solvers.plain_search import plain_move_scores, scattered, score_of_line
from tests.stored import random_game

MIDGAME = oracle.random_position(3, 40)


def untimed(found):
    return dataclasses.replace(found, seconds=0)


@pytest.mark.parametrize("all_moves", [False, True])
@pytest.mark.parametrize("size", [8, 6])
def test_one_position_and_a_batch_agree(size, all_moves):
    positions = [oracle.random_position(seed, 4 + 3 * seed, size) for seed in range(9)]
    strewn = [scattered(seed, 16, size) for seed in range(2000)]
    positions += strewn[:10] + [each for each in strewn if each.must_pass][:5]
    assert any(each.must_pass for each in positions)
    for depth in (1, 2, 3, 6, 7):
        batch = estimate_batch(positions, depth, all_moves=all_moves, threads=1 + depth % 2)
        for row, position in enumerate(positions):
            one = estimate(position, depth, all_moves=all_moves)
            assert (one.score, one.depth, one.exact) == (
                batch.scores[row],
                batch.depths[row],
                batch.exact[row],
            )
            if not one.exact:
                assert (one.move, one.nodes) == (batch.moves[row], batch.nodes[row])
                assert list(Game.from_moves(one.pv, position).moves) == one.pv
                assert one.pv[0] == one.move
            if all_moves:
                scores = enumerate(batch.move_scores[row].tolist())
                assert one.moves == {a: s for a, s in scores if not np.isnan(s)}
                assert list(one.moves.values()) == sorted(one.moves.values(), reverse=True)


def test_a_depth_is_honoured_and_its_line_is_as_long():
    for depth in (1, 4, 11):
        found = estimate(MIDGAME, depth)
        assert (found.depth, len(found.pv), found.exact) == (depth, depth, False)
    static = estimate(MIDGAME, 0)
    assert (static.move, static.pv, static.nodes) == (None, [], 1)
    assert static.score == estimate_batch([MIDGAME], 0).scores[0]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("size", [8, 6])
def test_a_large_budget_ends_in_a_proof_and_nothing_before_it_claims_one(size, threads):
    position, seen = oracle.random_position(5, 18, size), []
    found = estimate(position, nodes=10**9, all_moves=True, threads=threads, progress=seen.append)
    assert [each.exact for each in seen] == [False] * (len(seen) - 1) + [True]
    assert [each.depth for each in seen] == sorted(each.depth for each in seen)
    assert all(isinstance(each.score, float) for each in seen[:-1])
    assert found.moves == solve(position, all_moves=True).moves
    assert isinstance(found.score, int)
    assert score_of_line(position, found.pv) == found.score


def test_a_search_to_the_last_square_is_still_no_proof():
    found = estimate(oracle.random_position(1, 9), 9, exact_at=0)
    assert (found.depth, found.exact) == (9, False)


@pytest.mark.parametrize("empties", [40, 22])
def test_a_limit_by_nodes_repeats_and_holds(empties):
    position = oracle.random_position(2, empties)
    first, second = (estimate(position, nodes=200_000, all_moves=True) for _ in range(2))
    assert untimed(first) == untimed(second)
    assert 200_000 <= first.nodes < 230_000
    assert not first.exact
    assert estimate(position, nodes=1).move in position.legal_moves()
    assert estimate_batch([position], nodes=200_000, all_moves=True).scores[0] == first.score


@pytest.mark.parametrize("limit", [{"seconds": 0.05}, {"nodes": 50_000}])
def test_a_stopped_search_gives_every_move_at_one_depth(limit):
    seen = []
    found = estimate(MIDGAME, all_moves=True, progress=seen.append, **limit)
    assert (found.depth, found.moves) == (seen[-1].depth, seen[-1].moves)
    assert sorted(found.moves) == MIDGAME.legal_moves()
    assert found.depth < 30


def test_cancelling_and_ctrl_c_keep_the_last_finished_depth():
    cancel = threading.Event()
    found = estimate(MIDGAME, 30, cancel=cancel, progress=lambda e: e.depth == 6 and cancel.set())
    assert (found.depth, found.move) == (6, found.pv[0])

    def interrupt(so_far):
        if so_far.depth == 6:
            raise KeyboardInterrupt

    with pytest.raises(EstimateInterrupted) as stopped:
        estimate(MIDGAME, 30, progress=interrupt)
    assert untimed(pickle.loads(pickle.dumps(stopped.value)).estimate) == untimed(found)


@pytest.mark.parametrize("all_moves", [False, True])
def test_ctrl_c_during_the_solve_that_a_depth_leads_to_keeps_an_estimate(monkeypatch, all_moves):
    position = oracle.random_position(2, 28)

    def interrupted(search, member):
        raise KeyboardInterrupt

    monkeypatch.setattr(SolverCall, "run", interrupted)
    with pytest.raises(EstimateInterrupted) as stopped:
        estimate(position, 6, exact_at=28, all_moves=all_moves)
    found, searched = stopped.value.estimate, estimate(position, 6, all_moves=all_moves)
    assert (found.depth, found.exact) == (6, False)
    assert (found.score, found.pv, found.moves) == (searched.score, searched.pv, searched.moves)


def test_threads_reach_the_depth_and_nearly_the_same_score():
    alone, shared = (estimate(MIDGAME, 11, threads=threads) for threads in (1, 3))
    assert shared.depth == 11
    assert abs(shared.score - alone.score) < 2


@pytest.mark.parametrize("limit", [{"depth": 0}, {"depth": 5}, {"seconds": 0.05}, {"nodes": 9}])
def test_finished_and_must_pass_positions(limit):
    over = Position.parse("X" * 5 + "-" * 59 + " O")
    found = estimate(over, **limit)
    assert (found.score, found.move, found.pv, found.exact) == (-64, None, [], True)
    if limit.get("depth") != 0:
        passing = Position.parse("XO" + "-" * 62 + " O")
        found = estimate(passing, all_moves=True, **limit)
        assert (found.score, found.move, found.moves) == (-64, PASS, {PASS: -64})
        assert found.pv == [PASS, 2]


@pytest.mark.parametrize("size", [8, 6])
def test_a_forced_pass_is_worth_the_position_after_it_even_statically(size):
    positions = [scattered(seed, 16, size) for seed in range(2000)]
    positions = positions[:3] + [each for each in positions if each.must_pass][:5]
    assert positions[-1].must_pass
    expected = [
        -estimate(each.play(each.pass_action), 0).score
        if each.must_pass
        else estimate(each, 0).score
        for each in positions
    ]
    assert [estimate(each, 0).score for each in positions] == expected
    assert estimate_batch(positions, 0).scores.tolist() == expected


def test_4x4_is_solved_at_any_depth():
    start = Position.initial(4)
    assert estimate(start, 1, all_moves=True).moves == plain_move_scores(start)
    assert estimate_batch(PositionBatch.initial(2, size=4), 1).exact.all()


@pytest.mark.parametrize("name", ["depth", "seconds", "nodes", "threads"])
@pytest.mark.parametrize("value", [0, -1, float("nan"), float("inf"), "3", True])
def test_a_bad_limit_is_refused_by_name(name, value):
    for call, subject in ((estimate, MIDGAME), (estimate_batch, [MIDGAME])):
        with pytest.raises(InputError, match=name):
            call(subject, all_moves=True, **{name: value})


@pytest.mark.parametrize(("name", "value"), [("depth", 0), ("exact_at", -1), ("nodes", 0)])
def test_a_review_refuses_a_limit_by_its_own_name(name, value):
    with pytest.raises(InputError, match=f"^{name} must be"):
        review(random_game(1), **{name: value})


@pytest.mark.parametrize("limit", [{"depth": 2, "exact_at": 10}, {"nodes": 3000}])
def test_a_review_has_a_row_for_each_move_and_its_proved_losses_add_up(limit):
    game = random_game(1)
    rows = review(game, threads=2, **limit)
    assert [row.move for row in rows] == list(game.moves)
    assert rows == review(game, **limit)
    assert all(row.loss >= 0 for row in rows)
    proved = rows[max(at for at, row in enumerate(rows) if not row.exact) + 1 :]
    lost = sum(row.loss * (-1) ** at for at, row in enumerate(proved))
    assert len(proved) > 5
    assert proved[0].best_score - lost == game.final.score * (-1) ** len(proved)


def test_a_reviews_row_reads_like_its_json():
    (row,) = review(Game.from_moves(["f5"]), 1)
    assert (row["move"], row["loss"], dict(row)) == ("f5", 0, row.as_dict())


def test_a_short_limit_solves_in_a_small_table(monkeypatch):
    """Touching a large one for the first time can take longer than the limit leaves."""
    warm_up()
    asked, workspace = [], deepening.Workspace
    monkeypatch.setattr(deepening, "Workspace", lambda *a: asked.append(a[2]) or workspace(*a))
    position = oracle.random_position(0, 12)
    estimate(position, seconds=1.5)
    estimate(position, nodes=10**7)
    assert asked == [192, 256]


def test_scores_under_a_budget_are_as_large_as_exact_ones():
    """The search's own scores of these positions are a tenth too small."""
    games = play_games(Games.initial(150), noisy_search, ask_passes=False).positions().positions
    positions = games[(games.empties == 17) & (games.masks[:, PASS] == 0)]
    exact = solve_batch(positions).scores.astype(float)
    slopes = [
        exact @ found.scores / (found.scores @ found.scores)
        for limit in ({"nodes": 1000}, {"depth": 4})
        for found in [estimate_batch(positions, exact_at=0, **limit)]
    ]
    assert slopes[0] == pytest.approx(1, abs=0.04)
    assert slopes[1] > 1.05


def noisy_search(turns, rows):
    scores = estimate_batch(turns.positions, 1, all_moves=True, exact_at=0).move_scores
    noise = np.random.default_rng(int(turns.positions.empties[0])).gumbel(size=scores.shape)
    return np.nanargmax(scores + 1.5 * noise, axis=1)


def test_the_first_selective_pass_does_not_replace_the_networks_search():
    seen = []
    estimate(oracle.random_position(1, 19), nodes=10**9, progress=seen.append)
    *searches, first, second, proof = seen
    assert (first.score, first.depth) == (searches[-1].score, 9)
    assert first.nodes > searches[-1].nodes
    assert (second.depth, second.exact, proof.exact) == (19, False, True)


def test_the_first_selective_pass_replaces_a_shallow_search():
    seen = []
    estimate(oracle.random_position(1, 19), depth=2, exact_at=20, progress=seen.append)
    assert [(each.depth, each.exact) for each in seen[:2]] == [(2, False), (19, False)]


def test_a_line_that_ends_the_game_keeps_its_score():
    position = Position.parse("O" * 8 + "-" * 16 + "X" * 32 + "XXXXXXO- X")
    assert estimate(position, nodes=6).score == estimate(position, 4, exact_at=0).score == 48
