import itertools

import pytest

from agents import make_agent
from othello_cli import terminal as terminal_game
from othello_cli.terminal import _painted
from othello_env import PASS, Game, Position, move_text, write_games
from othello_env.formats.reader import read_games
from solvers.estimates import EstimateInterrupted, estimate
from tests import oracle

OPPONENT = "python:tests.othello_cli.test_play:first_move"


def first_move(position):
    return position.legal_moves()[0]


def scripted_game(black):
    """The opponent plays its first legal move, and the person a seeded random one."""
    for seed in itertools.count():
        person, position, moves, typed = make_agent("random", seed), Position.initial(), [], []
        passed = False
        while not position.is_over:
            yours = position.black_to_move == black
            moves.append(person.act(position) if yours else first_move(position))
            if yours and moves[-1] != PASS:
                typed.append(move_text(moves[-1]))
            passed |= yours and moves[-1] == PASS
            position = position.play(moves[-1])
        if passed:
            return Game.from_moves(moves), typed
    raise AssertionError


@pytest.mark.parametrize("color", ["black", "white"])
def test_a_whole_game_with_a_pass_is_played_judged_and_saved(tmp_path, othello, color):
    game, typed = scripted_game(color == "black")
    file = tmp_path / "game.ggf"
    outcome = othello("play", OPPONENT, "--color", color, "--save", file, stdin="\n".join(typed))
    (saved,) = read_games(file)
    assert (outcome.status, saved.moves, saved.tags[color.title()]) == (0, game.moves, "You")
    margin = game.final.score * (1 if game.final.black_to_move == (color == "black") else -1)
    assert f"You {'win' if margin > 0 else 'lose'} by {abs(margin)}." in outcome.out
    assert "You must pass." in outcome.out


def test_mistakes_are_explained_and_undo_goes_back_to_your_turn(othello):
    commands = ["undo", "a1", "dance", "", "F5", "u", " d 3", "help", "quit", "c4"]
    out = othello("play", OPPONENT, stdin="\n".join(commands)).out
    for answer in ("no move to take back", "flips no disc", "'dance' is neither", "Took back f5"):
        assert answer in out
    assert out.endswith("--color black --from=d3c3\n")


def test_saving_never_overwrites_another_file_and_a_saved_game_goes_on(tmp_path, othello):
    precious, file = tmp_path / "precious.pgn", tmp_path / "my game.pgn"
    precious.write_text("mine")
    commands = ["d3", f"save {precious}", f"save {tmp_path}/no/x.pgn", f"save {file}", "b3", "save"]
    assert "exists" in othello("play", OPPONENT, stdin="\n".join(commands)).out
    assert othello("play", OPPONENT, "--save", precious).status == 2
    assert precious.read_text() == "mine"
    assert next(read_games(file)).transcript.startswith("d3c3b3")
    assert othello("play", OPPONENT, "--from", file, stdin="undo").out.endswith("--from=d3c3\n")


def test_a_game_that_goes_on_keeps_the_tags_that_still_hold(tmp_path, othello):
    def tags_after(tags, commands):
        source, saved = tmp_path / "source.pgn", tmp_path / "saved.pgn"
        write_games([Game.from_moves(["d3", "c3"], tags=tags)], source, overwrite=True)
        saved.unlink(missing_ok=True)
        othello("play", f"bot={OPPONENT}", "--from", source, stdin=f"{commands}\nsave {saved}")
        return next(read_games(saved)).tags

    about = {"Event": "Club night", "Date": "2020.01.02"}
    resigned = {**about, "Black": "Ann", "White": "Bo", "Result": "0-1"}
    resigned["Termination"] = "resignation"
    assert tags_after(resigned, "") == resigned
    shared = {**about, "Black": "Ann; You from move 3", "White": "Bo; bot from move 4"}
    assert tags_after(resigned, "b3") == shared
    assert tags_after(shared, "b3") == shared
    own = {**about, "Black": "You", "White": "bot"}
    assert tags_after(own, "b3") == own
    assert tags_after(resigned, "undo\nf5") == own
    assert tags_after(resigned, "new\nd3").keys() == {"Black", "White", "Date"}


def test_hints_say_whether_they_are_exact_and_a_review_follows(othello):
    position = oracle.random_position(3, 5)
    out = othello("play", "random", f"--from={position}", stdin="hint").out
    (ranking,) = (line for line in out.splitlines() if line.startswith("Exact scores: "))
    for move in position.legal_moves():
        assert f"{move_text(move)} {-oracle.minimax(str(position.play(move))):+}" in ranking
    out = othello("play", OPPONENT, stdin="hint\nd3\nreview").out
    assert "Estimates at depth" in out
    assert "2 White c3" in " ".join(out.split())


def test_the_coloured_board_shows_discs_legal_squares_and_hints():
    rows = _painted(Position.initial(), None, {19: "+2"}).plain.splitlines()
    assert [row.split() for row in rows[3:5]] == [["3", "+2"], ["4", "\u00b7", "\u25cf", "\u25cf"]]
    rows = _painted(Position.initial(4), None, {1: "~-12"}).plain.splitlines()
    assert rows[:3] == [
        "    a   b   c   d",
        " 1     ~-12        ",
        " 2  \u00b7   \u25cf   \u25cf      ",
    ]


@pytest.mark.parametrize("depth", [1, 11])
def test_a_hint_honours_its_depth_and_marks_its_estimates(othello, depth):
    position = oracle.random_position(0, 26)
    out = othello("play", "random", f"--from={position}", stdin=f"h {depth}").out
    scores = estimate(position, depth, all_moves=True, exact_at=0).moves
    (ranking,) = (line for line in out.splitlines() if f"Estimates at depth {depth}: " in line)
    for move, score in scores.items():
        assert f"{move_text(move)} ~{score:+.1f}" in ranking
        assert f"~{round(score):+}" in out.replace(ranking, "").split()


@pytest.mark.parametrize("asked", ["0", "-3", "two", "2.5", "999"])
def test_a_bad_depth_is_explained_and_the_game_goes_on(othello, asked):
    out = othello("play", OPPONENT, stdin=f"hint {asked}\nd3").out
    assert "hint takes a depth from 1 to " in out
    assert out.endswith("--from=d3c3\n")


def test_ctrl_c_ends_a_long_hint_and_not_the_game(othello, monkeypatch):
    def interrupted(position, depth, **options):
        raise EstimateInterrupted(estimate(position, 3, all_moves=True))

    monkeypatch.setattr(terminal_game, "estimate", interrupted)
    outcome = othello("play", OPPONENT, stdin="hint 40\nd3")
    assert (outcome.status, "Estimates at depth 3" in outcome.out) == (0, True)
    assert outcome.out.endswith("--from=d3c3\n")


def test_a_small_game_is_played_hinted_saved_and_taken_up_again(tmp_path, othello):
    file, commands = tmp_path / "game.sgf", "f5\nhint\nb1\nhelp"
    out = othello("play", OPPONENT, "--size", 4, "--save", file, stdin=commands).out
    assert "such as d3" in out
    assert "'f5' is not a move on 4x4: expected a1 to d4" in out
    assert "Exact scores: " in out
    assert "b1 -10" in out
    assert out.endswith("--color black --size 4 --from=b1a1\n")
    assert "--size 4 reads" in othello("play", OPPONENT, "--from", file).err
    for start in (file, "b1a1"):
        assert othello("play", OPPONENT, "--size", 4, "--from", start, stdin="").out.endswith(
            "b1a1\n"
        )


def test_a_position_sets_the_board_and_an_agent_must_suit_it(othello):
    six = f"--from={Position.initial(6)}"
    assert othello("play", OPPONENT, six, stdin="c2").out.endswith("--size 6 --from=c2b2\n")
    for refused, cause in (
        (othello("play", "ppo", six), "ppo plays on 8x8, but the board is 6x6"),
        (othello("play", OPPONENT, six, "--size", 4), "being read is 4x4, and --size 6 reads 6x6"),
        (othello("play", "--size", 7), "size must be 4, 6 or 8"),
    ):
        assert (refused.status, refused.out) == (2, "")
        assert cause in refused.err


def test_a_review_on_a_small_board_is_exact_from_the_first_move(othello):
    out = othello("play", OPPONENT, "--size", 4, stdin="b1\nreview").out
    assert ["1", "Black", "b1", "-10"] in [line.split() for line in out.splitlines()]
