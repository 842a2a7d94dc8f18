import gzip
from collections import Counter

import pytest

from agents import make_agent
from agents.registry import fingerprint, parse_spec
from othello_env import Game, InputError, Position, PositionBatch, move_text, write_games
from othello_env.formats.ggf import write_game
from solvers import Book, review, solve
from solvers.book.names import OPENINGS, name_of
from tests.othello_env.formats.examples import game_of
from tests.stored import games_file, random_game
from tests.support import outside_data

COUNTS = ("games", "wins", "draws", "losses")


def counts(found):
    return {each["move"]: tuple(each[key] for key in COUNTS) for each in found["moves"]}


def test_every_name_is_of_a_legal_position_of_its_own():
    finals = [Game.from_moves(moves.split()).final for moves in OPENINGS.values()]
    assert [name_of(final.transform(5)) for final in finals] == list(OPENINGS)


def test_the_names_are_those_that_another_program_gives():
    theirs = {}
    for line in outside_data("transcripts/zebra-openings.txt").read_text().splitlines()[1:]:
        moves, name = line.split(maxsplit=1)
        theirs[game_of(moves.lower()).final.canonical()] = name.lower()
    for name, moves in OPENINGS.items():
        assert name.lower() in theirs[Game.from_moves(moves.split()).final.canonical()]


@pytest.mark.parametrize("size", [4, 8])
def test_results_are_those_of_a_plain_count(size):
    games = [random_game(seed, size) for seed in range(300)]
    expected = Counter()
    for game in games:
        positions = game.positions()
        for ply in range(len(game.moves)):
            score = positions[-1].score * (-1) ** (len(game.moves) - ply)
            step = positions[ply].canonical(), positions[ply + 1].canonical()
            expected.update([(*step, "games"), (*step, COUNTS[2 - (score > 0) + (score < 0)])])
    passing = next(game for game in games if size * size in game.moves)
    lines = [games[0].moves[:ply] for ply in range(6)]
    lines.append(passing.moves[: passing.moves.index(size * size)])
    for moves in lines:
        position = Game(games[0].start, moves).final
        assert counts(Book().explore(position, games)) == {
            move_text(action, size): tuple(
                expected[position.canonical(), position.play(action).canonical(), key]
                for key in COUNTS
            )
            for action in position.legal_moves()
        }


def test_another_order_and_another_symmetry_count_as_the_same_line():
    lines = ["f5d6c3d3c4f4", "f5d6c4d3c3f4", "c4e3f6e6f5c5", "f5d6c3d3c4", "f5d6c3d3c4b3"]
    found = Book().explore(game_of("f5d6c3d3c4"), [game_of(each, Result="1-0") for each in lines])
    assert found["name"] == "Tiger"
    assert (counts(found)["f4"], counts(found)["b3"]) == ((3, 0, 0, 3), (1, 0, 0, 1))


@pytest.mark.parametrize(
    ("moves", "tags", "for_black"),
    [
        ("f5d6", {}, (1, 0, 0, 0)),
        ("f5d6", {"Result": "*"}, (1, 0, 0, 0)),
        ("f5d6", {"Result": "32-32"}, (1, 0, 1, 0)),
        ("f5d6", {"Result": "0-1"}, (1, 0, 0, 1)),
        ("d3c3b3d2e1d6d7e3f4", {"Result": "0-64"}, (1, 1, 0, 0)),
        ("d3c3b3d2e1d6d7e3f4", {"Result": "0-1", "Termination": "time"}, (1, 0, 0, 1)),
    ],
)
def test_the_board_decides_a_result_unless_it_is_unfinished_or_forfeited(moves, tags, for_black):
    assert counts(Book().explore(Position.initial(), [game_of(moves, **tags)]))["f5"] == for_black


def test_show_gives_scores_without_games_and_games_without_scores(othello, tmp_path):
    (found,) = othello("book", "show", "f5", "--json").json_lines
    assert found == Book().explore(game_of("f5"))
    assert [each["name"] for each in found["moves"]] == ["Perpendicular", "Diagonal", "Parallel"]
    assert {(each["depth"], each["games"]) for each in found["moves"]} == {(16, 0)}

    game = random_game(0)
    plain = games_file(tmp_path / "a.txt", [game, random_game(1)])
    write_games([game], tmp_path / "b.pgn")
    (packed := tmp_path / "c.gz").write_bytes(gzip.compress(plain.read_bytes()))
    files = "--games", plain, tmp_path / "b.pgn", packed
    (found,) = othello("book", "show", *files, game.transcript[:40], "--json").json_lines
    first = found["moves"][0]
    assert (first["move"], first["games"], first["score"]) == (game.transcript[40:42], 3, None)
    assert "lacks this position" in othello("book", "show", game.transcript[:40], *files).out


def test_games_take_many_files_in_any_order_of_arguments(othello, tmp_path):
    files = [games_file(tmp_path / name, [game_of("f5d6")]) for name in "abc"]
    (found,) = othello("book", "show", f"--games={files[0]}", *files[1:], "--json").json_lines
    assert (found["position"], found["moves"][0]["games"]) == (str(Position.initial()), 3)
    for _ in range(2):
        outcome = othello("book", "build", "--games", *files, tmp_path / "out", "--depth", 1)
        assert outcome.out == f"3 positions in {tmp_path / 'out'}\n"


def test_build_and_show_work_on_a_small_board(othello, tmp_path):
    path, games = tmp_path / "six.book", games_file(tmp_path / "g.txt", [random_game(0, 6)])
    built = othello("book", "build", path, "--size", 6, "--depth", 2, "--positions", 9, "--json")
    assert built.json_lines == [{"file": str(path), "size": 6, "positions": 9}]
    assert othello("book", "build", path, "--games", games).status == 0
    (found,) = othello("book", "show", "--book", path, "--games", games, "--json").json_lines
    assert {(each["depth"], each["games"]) for each in found["moves"]} == {(2, 1)}
    assert "6x6" in othello("book", "show", "--book", path, "--size", 8).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("show f5a1", "a1 is illegal"),
        ("show --book missing", "no such file"),
        ("show --games missing.pgn", "missing.pgn"),
        ("show f5 --games games.txt typo.txt", "'typo.txt': no such file"),
        ("show --size 0", "4, 6 or 8"),
        ("show games.txt", "several games"),
        ("build .", "is a folder"),
        ("runs/six --json", "is now `othello book table OUT`"),
        ("build games.txt", "damaged or unreadable"),
    ],
)
def test_bad_input_is_named(othello, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    games_file(tmp_path / "games.txt", [random_game(0), random_game(1)])
    outcome = othello("book", *arguments.split())
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_a_review_names_the_opening_and_the_move_that_left_the_book(othello, tmp_path):
    game = game_of("f5d6c3d3c4g6g5")
    assert [position in Book() for position in game.positions()] == [True] * 6 + [False] * 2
    rows = review(game, depth=1)
    assert [row.opening for row in rows] == [None, *["Perpendicular"] * 3, *["Tiger"] * 3]
    assert [row.ply for row in rows if row.leaves_book] == [6]
    assert not any(row.leaves_book for row in review(game_of("f5d6c3"), depth=1))

    printed = othello("analyze", game.transcript, "--depth", 1).out
    assert "Opening: Tiger" in printed
    assert [line.split()[2] for line in printed.splitlines() if "leaves the" in line] == ["g6"]
    othello("analyze", game.transcript, "--depth", 1, "-o", tmp_path / "a.pgn")
    othello("analyze", tmp_path / "a.pgn", "--depth", 1, "-o", tmp_path / "b.pgn")
    text = (tmp_path / "b.pgn").read_text()
    assert (text.count("Tiger opening"), text.count("leaves the book")) == (1, 1)


@pytest.mark.parametrize("margin", [0, 4])
def test_search_draws_among_the_moves_within_its_margin(margin):
    position = game_of("f5d6c3d3c4f4").final
    moves = Book().moves(position)
    good = {each.move for each in moves if each.score >= moves[0].score - margin}
    agent = make_agent(f"search:depth=1,book=shipped,margin={margin}", seed=0)
    assert set(agent.act_many([position] * 100).tolist()) == good
    assert margin == 0 or 1 < len(good) < len(moves)


def test_outside_its_book_search_plays_as_ever():
    positions = PositionBatch([random_game(seed).positions()[30] for seed in range(20)])
    with_book, without = (make_agent(f"search:depth=2{more}") for more in (",book=shipped", ""))
    assert with_book.act_many(positions).tolist() == without.act_many(positions).tolist()


def test_a_book_never_costs_a_solved_position_a_disc(tmp_path):
    games = [random_game(seed) for seed in range(6)]
    Book.build(tmp_path / "book", games, depth=1)
    agent = make_agent(f"search:depth=4,book={tmp_path / 'book'},margin=64", seed=0)
    for position in (each for game in games for each in game.positions()[-12:-1]):
        assert -solve(position.play(agent.act(position))).score == solve(position).score


def test_a_book_is_part_of_the_agents_fingerprint(tmp_path):
    Book.build(path := tmp_path / "book", positions=1, depth=1)
    before = fingerprint(parse_spec(f"search:book={path}"))["book"]
    Book.build(path, positions=2)
    assert fingerprint(parse_spec(f"search:book={path}"))["book"] != before
    assert fingerprint(parse_spec("search:book=shipped"))["book"] != before


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("book=missing", "a file or shipped"), ("margin=2", "add book="), ("book=shipped", "6x6")],
)
def test_bad_book_options_are_named(spec, cause):
    with pytest.raises(InputError, match=cause):
        make_agent(f"search:{spec}", size=6)


def nboard(othello, spec, game, *lines):
    script = "\n".join(["set depth 2", f"set game {write_game(game)}", *lines])
    return othello("engine", spec, "--protocol", "nboard", stdin=script).out.splitlines()[1:]


def test_an_engine_learns_into_the_users_book_and_hints_from_it(othello, tmp_path):
    Book.build(path := tmp_path / "book", positions=3, depth=2)
    game = Game.from_moves(random_game(0).moves[:14])
    before, _, _, _, learned, after, _ = nboard(
        othello, f"search:book={path}", game, "hint 1", "learn", "hint 1"
    )
    assert (before.split()[0], learned, after.split()[0]) == ("search", "learned", "book")
    assert all(position in Book(path) for position in game.positions())


def test_an_engine_does_not_learn_into_the_shipped_book(othello):
    (answer,) = nboard(othello, "search:book=shipped", random_game(0), "learn")
    assert "not stored" in answer
