import shutil
import subprocess

import numpy as np
import pytest
from safetensors.numpy import load_file

from othello_env import Game, InputError, Position
from othello_env._runtime.files import read_tensors, write_tensors
from othello_env._runtime.runs import exclusive_file
from solvers import Book, solve
from solvers.book.book import SHIPPED_FILE
from solvers.limits import Limit
from tests.othello_env.formats.examples import game_of
from tests.stored import random_game, wait_until
from tests.support import COMMAND, ROOT, environment

SAMPLE = ROOT / "tests" / "samples" / "book-v1.safetensors"
WIPEOUT = game_of("d3c3b3d2e1d6d7e3f4")
WITH_PASS = game_of("d3c3b3b2f5a3a1c1e3")


def walk(book):
    """Each position that lines within the book reach, once under symmetry."""
    found, waiting = {}, [Position.initial(book.size)]
    while waiting:
        position = waiting.pop()
        if position in book and position.canonical() not in found:
            found[position.canonical()] = position
            waiting += [position.play(move) for move in position.legal_moves()]
    return list(found.values())


def score_of(book, transcript):
    """Black's score after some moves."""
    position = game_of(transcript).final
    return book.moves(position)[0].score * (1 if position.black_to_move else -1)


def test_scores_are_backed_up_over_transpositions_and_passes(tmp_path):
    book = Book.build(tmp_path / "book", [WITH_PASS, WIPEOUT], positions=400, depth=2)
    positions, parents = walk(book), []
    assert len(positions) == len(book) == 400
    assert any(position.must_pass for position in positions)
    for position in positions:
        moves = book.moves(position)
        assert sorted(each.move for each in moves) == position.legal_moves()
        for each in moves:
            if replies := book.moves(position.play(each.move)):
                assert each.score == -replies[0].score
                parents.append((position.play(each.move).canonical(), position))
    assert len(set(parents)) > len(dict(parents))  # some position has two parents


def test_a_move_that_ends_the_game_is_exact_and_its_neighbours_are_not(tmp_path):
    book = Book.build(tmp_path / "book", [WIPEOUT], depth=2)
    best, *others = book.moves(WIPEOUT.positions()[-2])
    assert (best.move, best.score, best.exact) == (WIPEOUT.moves[-1], 64, True)
    assert others
    assert not any(each.exact for each in others)


def test_every_symmetry_has_the_same_scores():
    position = game_of("f5d6c3d3c4").final
    by_result = [
        {image.play(each.move).canonical(): each.score for each in Book().moves(image)}
        for image in map(position.transform, range(8))
    ]
    assert len(by_result[0]) == 6
    assert all(each == by_result[0] for each in by_result)


@pytest.mark.parametrize("size", [4, 6, 8])
def test_what_is_marked_exact_is_the_solvers_score(tmp_path, size):
    game = random_game(1, size)
    book = Book.build(tmp_path / "book", [game], depth=3, size=size)
    inside = [position for position in game.positions() if position in book]
    assert inside == game.positions()[: len(inside)]
    assert [all(each.exact for each in book.moves(p)) for p in inside].count(True) >= 1
    for position in inside:
        for each in book.moves(position):
            if each.exact:
                assert each.score == -solve(position.play(each.move)).score
    assert size == 4 or not book.moves(inside[0])[0].exact


def test_proofs_are_backed_up_until_the_game_is_solved(tmp_path, monkeypatch):
    monkeypatch.setattr("solvers.book.book.Limit", lambda depth, exact_at: Limit(depth, exact_at=9))
    book = Book.build(tmp_path / "book", positions=1000, depth=1, size=4)
    assert 1 < len(book) < 1000
    assert {(each.score, each.exact) for each in book.moves(Position.initial(4))} == {(-10, True)}


def test_the_lines_that_lose_least_are_the_longest(tmp_path):
    book = Book.build(tmp_path / "book", positions=150, depth=4)

    def plies_in_book(position):
        moves = book.moves(position)
        return 1 + plies_in_book(position.play(moves[0].move)) if moves else 0

    after = game_of("f5d6").final
    best, *_, worst = book.moves(after)
    assert plies_in_book(after.play(best.move)) > plies_in_book(after.play(worst.move)) + 2


def test_neither_stops_nor_workers_nor_a_cluster_change_the_book(tmp_path):
    distributed = pytest.importorskip("distributed")
    Book.build(tmp_path / "whole", positions=90, depth=2, workers=1)
    Book.build(tmp_path / "parts", positions=25, depth=2, workers=3)

    def ctrl_c(_, words):
        if words == "47 positions":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Book.build(tmp_path / "parts", positions=90, progress=ctrl_c)
    assert len(Book(tmp_path / "parts")) == 47
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    local |= {"scheduler_kwargs": {"dashboard": False}, "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, **local) as cluster:
        Book.build(tmp_path / "parts", positions=90, cluster=cluster.scheduler_address)
    np.testing.assert_equal(load_file(tmp_path / "parts"), load_file(tmp_path / "whole"))


def test_a_killed_build_resumes(tmp_path):
    path = tmp_path / "book"
    code = "import solvers.book.growth as g, othello_cli.main as m; g._SAVE_SECONDS = 0.1; m.main()"
    command = [COMMAND[0], "-c", code, "book", "build", path, "--depth", "2"]
    with subprocess.Popen(command, env=environment()) as process:
        try:
            wait_until(lambda: path.exists() and len(Book(path)) > 20)
        finally:
            process.kill()
    positions = len(Book(path)) + 10
    Book.build(path, positions=positions)
    Book.build(tmp_path / "whole", positions=positions, depth=2)
    np.testing.assert_equal(load_file(path), load_file(tmp_path / "whole"))


def test_the_minutes_end_a_build(tmp_path, monkeypatch):
    seconds = iter(range(0, 10_000, 10))
    monkeypatch.setattr("solvers.book.growth.monotonic", lambda: next(seconds))
    assert 2 <= len(Book.build(tmp_path / "book", minutes=2, depth=1)) <= 13


def test_the_most_played_positions_come_first(tmp_path):
    def ctrl_c(_, words):
        if words == "4 positions":
            raise KeyboardInterrupt

    games = [game_of("f5f4e3f6"), game_of("f5d6c3d3"), game_of("c4e3f6b4")]
    with pytest.raises(KeyboardInterrupt):
        Book.build(tmp_path / "book", games, depth=1, progress=ctrl_c)
    assert game_of("f5d6c3").final in Book(tmp_path / "book")
    assert game_of("f5f4").final not in Book(tmp_path / "book")
    assert len(Book.build(tmp_path / "book", games)) == 9


def test_a_book_is_extended_at_its_own_depth_or_the_one_given(tmp_path):
    path, game = tmp_path / "book", game_of("f5f4e3d2f3g4")
    Book.build(path, positions=5, depth=3)
    assert {each.depth for each in Book.build(path, [game]).moves(game.final)} == {3}
    longer = game_of("f5f4e3d2f3g4h5")
    depths = {
        each.move: each.depth for each in Book.build(path, [longer], depth=5).moves(game.final)
    }
    assert depths.pop(longer.moves[-1]) == 5
    assert set(depths.values()) == {3}


def test_a_new_book_can_begin_as_the_shipped_one(tmp_path):
    game = Game.from_moves(random_game(0).moves[:12])
    book = Book.build(tmp_path / "book", [game], init="shipped", depth=1)
    assert len(book) > len(Book())
    assert game.final in book
    assert game.final not in Book()
    assert len(Book.build(tmp_path / "book", [game], init="shipped")) == len(book)
    Book.build(tmp_path / "small", positions=2, depth=1)
    with pytest.raises(InputError, match="did not begin as shipped"):
        Book.build(tmp_path / "small", [game], init="shipped")


def test_a_limit_holds_for_games_too_and_what_is_left_is_told(tmp_path):
    notes = []
    book = Book.build(tmp_path / "book", [WIPEOUT], positions=2, depth=1, note=notes.append)
    assert (len(book), notes) == (
        2,
        ["The limit was reached with 7 of the games' positions still to add."],
    )


def test_a_link_stands_for_its_book(tmp_path):
    Book.build(path := tmp_path / "book", positions=2, depth=1)
    (link := tmp_path / "link").symlink_to(path)
    Book.build(link, positions=3)
    assert (link.is_symlink(), len(Book(path))) == (True, 3)
    with exclusive_file(path), pytest.raises(InputError, match="another process"):
        Book.build(link, positions=4)


def test_version_1_opens_and_grows(tmp_path):
    book = Book(SAMPLE)
    assert (len(book), book.size) == (30, 6)
    moves = book.moves(Position.initial(6).play("e4"))
    assert [(each.move, each.score) for each in moves] == [
        (26, 1.0859375),
        (16, -3.0859375),
        (28, -18.15625),
    ]
    assert len(Book.build(shutil.copy(SAMPLE, tmp_path), positions=40)) == 40


def damaged(change):
    def write(path):
        arrays, header = read_tensors(SAMPLE, "othello-book", 1, "")
        change(arrays, header)
        write_tensors(path, arrays, header)

    return write


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: path.write_text("f5d6c3\n"), "damaged or unreadable"),
        (lambda path: path.write_bytes(SAMPLE.read_bytes()[:-1] + b"\x07"), "checksum"),
        (damaged(lambda _, header: header.update(version=2)), "upgrade the package"),
        (damaged(lambda _, header: header.update(size=5)), "damaged"),
        (damaged(lambda arrays, _: arrays.pop("exact")), "other arrays"),
        (damaged(lambda a, _: a.update(move_scores=a["move_scores"][1:])), "do not fit"),
        (damaged(lambda a, _: a.update(boards=a["boards"][::-1])), "do not fit"),
        (damaged(lambda a, _: a.update(boards=a["boards"] | 1)), "both sides"),
    ],
)
def test_a_file_that_is_no_sound_book_is_refused_and_kept(tmp_path, write, cause):
    write(path := tmp_path / "book")
    content = path.read_bytes()
    for action in (Book, Book.build):
        with pytest.raises(InputError, match=cause):
            action(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"minutes": 0}, "minutes must be a positive number"),
        ({"minutes": float("nan")}, "minutes must be a positive number"),
        ({"positions": 10**9}, "positions must be"),
        ({"depth": 0}, "depth must be"),
        ({"size": 5}, "4, 6 or 8"),
        ({"games": ["f5d6"]}, "expected games"),
        ({"games": [random_game(0, 6)]}, "6x6"),
        ({"init": "shipped", "size": 6}, "8x8"),
    ],
)
def test_bad_arguments_make_no_file(tmp_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        Book.build(tmp_path / "book", **arguments)
    assert not (tmp_path / "book").exists()


def test_a_book_has_one_writer(tmp_path):
    with exclusive_file(tmp_path / "book"), pytest.raises(InputError, match="another process"):
        Book.build(tmp_path / "book", positions=1)


def test_the_shipped_book_is_large_deep_small_and_near_the_truth():
    book = Book()
    assert len(book) >= 20_000
    assert load_file(SHIPPED_FILE)["depths"].min() >= 16
    assert SHIPPED_FILE.stat().st_size < 10**6
    assert abs(score_of(book, "f5d6")) < 1
    assert abs(score_of(book, "f5f6")) < 2.5
    assert score_of(book, "f5f4") > 4
