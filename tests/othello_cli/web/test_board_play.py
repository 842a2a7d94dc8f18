"""Playing on the board, on a desktop and a phone, as a person does it in Chromium."""

import json
import re
import signal
import subprocess

import pytest
from numba.core import event

from othello_cli.web import questions
from othello_env import Position, move_text
from othello_env._runtime.threads import cancellation
from tests.othello_cli.web.board import (
    AGENT,
    ENDING,
    GAME,
    address,
    asked,
    expect_board,
    game_in,
    paste,
    square,
    squares,
    visit,
)
from tests.othello_cli.web.serving import running_jobs
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import wait_until
from tests.support import COMMAND, environment

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_game_against_an_agent_with_undo_and_redo(page, server):
    visit(page, server)
    expect(page.locator("#white")).to_have_text(AGENT)
    assert squares(page, ".legal") == ["d3", "c4", "f5", "e6"]
    square(page, "f5").click()
    expect(page.locator("#moves button")).to_have_count(2)
    game = game_in(page)
    before, after = game.positions()[1:]
    expect_board(page, after)
    assert squares(page, ".last") == [move_text(game.moves[1])]
    assert squares(page, ".flipped") == [move_text((before.black & after.white).bit_length() - 1)]
    assert squares(page, ".legal") == [move_text(action) for action in after.legal_moves()]

    page.click("#undo")
    expect_board(page, game.start)
    page.click("#redo")
    expect_board(page, after)
    page.click("#undo")
    square(page, "d3").click()
    expect(page.locator("#news")).to_contain_text("White played")
    assert game_in(page).transcript.startswith("d3")


def test_a_whole_game_as_white_on_a_small_board(page, server):
    visit(page, server)
    for size in (6, 4):
        page.select_option("#size", str(size))
        expect_board(page, Position.initial(size))
    page.click("#swap")
    while True:
        expect(page.locator("#status")).to_have_text(re.compile(r"Your move|win|draw"))
        if (final := game_in(page, 4).final).is_over:
            break
        square(page, move := move_text(final.legal_moves()[0], 4)).click()
        expect(page.locator("#moves")).to_contain_text(move)
    expect_board(page, final)
    margin = final.white.bit_count() - final.black.bit_count()
    verdict = "You win." if margin > 0 else f"{AGENT} wins." if margin else "A draw."
    expect(page.locator("#status")).to_have_text(verdict)


@pytest.mark.parametrize(
    ("label", "cause"),
    [("perfect", "perfect does not play on 8x8"), ("gone", "has no agent named gone")],
)
def test_an_agent_that_is_not_offered_waits_for_the_user(page, server, label, cause):
    replies = asked(page, "reply")
    visit(page, server, f"mode=play&white={label}")
    square(page, "f5").click()
    expect(page.locator("#status")).to_have_text("White needs a player.")
    expect(page.locator("#notice")).to_contain_text(cause)
    assert (replies, page.input_value("#white-player")) == ([], label)
    page.select_option("#white-player", "greedy")
    expect(page.locator("#news")).to_contain_text("White played")
    expect(page.locator("#notice")).to_be_empty()


def test_a_network_that_is_not_offered_waits_for_the_user(page, server):
    views = asked(page, "network")
    visit(page, server, f"moves={GAME.transcript}&ply=54&mode=network&network=gone")
    expect(page.locator("#status")).to_have_text("Solved.")
    expect(page.locator("#notice")).to_contain_text("has no agent named gone")
    assert (views, address(page)["network"]) == ([], "gone")
    page.select_option("#network", "ppo")
    expect(page.locator("#values")).to_contain_text("Its value")


def test_two_agents_stay_paused_through_a_reload_back_and_a_change_of_player(page, server):
    waits = re.compile("waits")
    visit(page, server, "size=6&mode=play&black=random&white=greedy")
    page.wait_for_selector("#moves button")
    page.click("#pause")
    moves = address(page)["moves"]
    page.reload()
    expect(page.locator("#status")).to_have_text(waits)
    page.click("#new")
    page.wait_for_function("() => !location.hash.includes('paused')")
    page.go_back()
    expect(page.locator("#status")).to_have_text(waits)
    page.select_option("#black-player", "evaluation1")
    page.click("#swap")
    expect(page.locator("#status")).to_have_text(waits)
    assert address(page)["moves"] == moves
    page.click("#go-on")
    page.wait_for_selector(f"#moves button:nth-child({len(moves) // 2 + 1})")


def test_the_agents_are_reloaded_when_asked(page, server):
    visit(page, server)
    reloads = asked(page, "connect")
    page.click("#reload-agents")
    expect(page.locator("#reloaded")).to_contain_text("Loaded at")
    expect(page.locator("#status")).to_have_text("Your move.")
    assert [request.post_data_json for request in reloads] == [{"reload": True}]


def test_a_forced_pass_is_announced(page, server):
    visit(page, server, f"moves={BEFORE_PASS[:-2]}&mode=play&black=&white=")
    square(page, BEFORE_PASS[-2:]).click()
    expect(page.locator(".banner")).to_have_text("Black had to pass")
    expect(page.locator("#moves button").last).to_have_text("pass")
    expect(page.locator("#caption")).to_contain_text("White to move")


def test_the_keyboard_alone_plays_and_steps(page, server):
    visit(page, server, "mode=play&black=&white=")
    page.keyboard.type("f5d6c3")
    expect_board(page, game_of("f5d6c3").final)
    page.keyboard.press("u")
    page.keyboard.press("ArrowLeft")
    expect_board(page, game_of("f5").final)
    page.keyboard.press("End")
    page.focus("#help")
    for key in ["Tab", *["ArrowRight"] * 3, *["ArrowDown"] * 2]:
        page.keyboard.press(key)
    expect(page.get_by_role("gridcell", name="d3, empty, legal move")).to_be_focused()
    page.keyboard.press("Enter")
    expect(square(page, "d3")).to_have_attribute("aria-label", "d3, white, last move")


def test_a_square_can_be_typed_where_digits_need_shift(page, server):
    visit(page, server, "mode=play&black=&white=")
    for key, code in [("f", "KeyF"), ("Shift", "ShiftLeft"), ("5", "Digit5")]:
        page.dispatch_event("body", "keydown", {"key": key, "code": code})
    for key, code in [("d", "KeyD"), ("-", "Digit6")]:  # French keys, without Shift
        page.dispatch_event("body", "keydown", {"key": key, "code": code})
    expect_board(page, game_of("f5d6").final)


def test_arrowing_through_the_players_seats_only_the_one_chosen(page, server):
    replies = asked(page, "reply")
    visit(page, server, "moves=f5&mode=play&black=&white=")
    players = page.locator("#white-player")
    players.focus()
    for key in [*["ArrowDown"] * 5, "Escape", *["ArrowDown"] * 3]:
        page.keyboard.press(key)
    assert (players.input_value(), page.inner_text("#white")) == ("greedy", "You")
    page.keyboard.press("Enter")
    expect(page.locator("#news")).to_contain_text("White played")
    assert [request.post_data_json["agent"] for request in replies] == ["greedy"]
    expect(players).to_be_focused()

    # A list that was used with the mouse gives the keys back to the board.
    players.dispatch_event("pointerdown")
    players.select_option("random")
    page.keyboard.press("Home")
    assert (players.input_value(), page.input_value("#ply")) == ("random", "0")


def test_it_says_when_it_compiles(page, server, monkeypatch):
    def compile_for_ever(*_):
        with event.trigger_event("numba:compile"):
            cancellation().wait()

    monkeypatch.setattr(questions.QUESTIONS["reply"], "answer", compile_for_ever)
    visit(page, server, "moves=f5&mode=play")
    expect(page.locator("#status")).to_contain_text("Compiling")
    page.click("#undo")
    expect(page.locator("#status")).to_have_text("Your move.")
    wait_until(lambda: not running_jobs(), seconds=30)


def test_every_mode_fits_a_phone_in_light_and_dark(page, server):
    page.set_viewport_size({"width": 320, "height": 640})
    visit(page, server)
    paste(
        page,
        json.dumps(
            {"start": str(ENDING.start), "moves": ENDING.transcript, "tags": {"Black": "x" * 200}}
        ),
    )
    page.wait_for_selector("#graph .sign")
    page.click("#first")
    for mode in ("play", "analyse", "book", "network", "review"):
        page.click(f"#{mode}-tab")
        expect(page.locator("#status.busy")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    papers = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


@pytest.mark.parametrize(("width", "height"), [(320, 568), (375, 553), (568, 320), (844, 390)])
def test_a_phone_shows_the_whole_board_with_undo_and_pause(page, server, width, height):
    page.set_viewport_size({"width": width, "height": height})
    page.route("**/api/reply", lambda route: None)  # the agent thinks for ever
    visit(page, server, f"moves={BEFORE_PASS}&mode=play&black=random&white=greedy")
    expect(page.locator("#banner")).to_have_text("Black had to pass")
    board = page.locator("#board").bounding_box()
    for name in ("#board", "#banner", "#undo", "#pause"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)
    for name in ("#banner", "#play-actions"):
        box = page.locator(name).bounding_box()
        is_above = box["y"] + box["height"] <= board["y"]
        is_below = box["y"] >= board["y"] + board["height"]
        assert is_above or is_below or box["x"] >= board["x"] + board["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.click("#pause")
    for name in ("#undo", "#go-on", "#help"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)
    visit(page, server, "variation=f5&mode=play")
    for name in ("#variation b", "#back", "#keep"):
        expect(page.locator(name)).to_be_in_viewport(ratio=1)


def test_a_first_start_with_an_empty_cache_gets_to_the_first_move(page, tmp_path):
    command = [*COMMAND, "serve", "random", "--port", "0", "--no-browser"]
    variables = environment(NUMBA_CACHE_DIR=str(tmp_path / "cache"), XDG_STATE_HOME=str(tmp_path))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=variables, **pipes) as process:
        try:
            page.goto(process.stdout.readline())
            square(page, "f5").click()
            expect(page.locator("#news")).to_contain_text("White played")
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=300)
        finally:
            process.kill()
    assert (process.returncode, out, "Traceback" in err) == (130, "", False)
    assert any((tmp_path / "cache").iterdir())
