import collections

import numpy as np
import pytest

from othello_env import InputError, Position, PositionBatch
from solvers import estimate, solve, solve_batch
from solvers.book import table_run as opening_table
from solvers.endgame import opening_table as book
from solvers.endgame.remembering import RememberingSolver
from tests import oracle
from tests.solvers.plain_search import plain_score, score_of_line

START = Position.initial(6)


def positions_of(table, size=6):
    return [Position(*board, size=size) for board in table]


def test_the_shipped_table_has_the_published_counts_and_score():
    counts = collections.Counter(each.empties for each in positions_of(book.shipped()))
    assert [counts[empties] for empties in range(32, 25, -1)] == [1, 1, 3, 14, 60, 314, 1632]
    solution = solve(START)
    assert (solution.score, solution.nodes, solution.exact) == (-4, 1, True)


def test_every_line_reaches_its_score_and_every_score_is_its_best_childs():
    for number, canonical in enumerate(positions_of(book.shipped())):
        position = canonical.transform(number % 8)
        solution = solve(position, all_moves=position.empties > 26)
        assert score_of_line(position, solution.pv) == solution.score
        if solution.moves:
            assert sorted(solution.moves) == position.legal_moves()
            assert max(solution.moves.values()) == solution.moves[solution.move] == solution.score


def test_the_search_agrees_with_the_table_when_told_not_to_use_it():
    last = [each for each in positions_of(book.shipped()) if each.empties == 26]
    lopsided = max(last, key=lambda each: solve(each).score)
    searched = solve(lopsided, book=False)
    assert (searched.score, searched.nodes > 1000) == (solve(lopsided).score, True)


def test_batches_estimates_and_signs_use_the_table():
    late = oracle.random_position(0, 8, 6)
    batch = PositionBatch([START, late, START.play("c2")])
    found = solve_batch(batch, True)
    assert found.scores.tolist() == [-4, plain_score(late), 4]
    assert ((found.move_scores != -128) == batch.masks).all()
    assert (found.move_scores[np.arange(3), found.moves] == found.scores).all()
    assert solve_batch(batch, wld=True).scores.tolist() == np.sign(found.scores).tolist()
    assert solve(START, wld=True, all_moves=True).moves == dict.fromkeys(START.legal_moves(), -1)
    assert (RememberingSolver().best_moves(batch[:1]) == batch.masks[:1]).all()
    assert (estimate(START, seconds=1).score, estimate(START, 4).exact) == (-4, False)


def test_making_a_table_resumes_and_agrees_with_minimax(tmp_path, monkeypatch):
    start, solved, solve_one = oracle.random_position(1, 11, 6), [], opening_table._solved

    def counted(position):
        solved.append(position)
        if len(solved) == 5:
            raise KeyboardInterrupt
        return solve_one(position)

    monkeypatch.setattr(opening_table, "_solved", counted)
    with pytest.raises(KeyboardInterrupt):
        opening_table.make_table(tmp_path, start, 3, workers=1)
    before = len(solved)
    table = opening_table.make_table(tmp_path, start, 3, workers=1)
    assert not set(solved[:4]) & set(solved[before:])
    assert book.load(tmp_path / opening_table.TABLE) == table
    for position, known in zip(positions_of(table), table.values(), strict=True):
        assert known.score == plain_score(position) == score_of_line(position, known.line)
    with pytest.raises(InputError, match="moves was 3"):
        opening_table.make_table(tmp_path, start, 2)


def test_a_damaged_table_is_refused(tmp_path):
    content = bytearray(book.SHIPPED.read_bytes())
    content[-9] ^= 1
    (tmp_path / "book").write_bytes(content)
    with pytest.raises(InputError, match="checksum"):
        book.load(tmp_path / "book")
