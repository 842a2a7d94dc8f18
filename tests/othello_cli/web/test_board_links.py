"""Links, the browser's history, and a server that goes away, as a person does it in Chromium."""

import pytest

from othello_env import Position
from tests.othello_cli.web.board import (
    AGENT,
    address,
    expect_board,
    game_in,
    load,
    paste,
    saved,
    square,
    visit,
)
from tests.othello_cli.web.serving import TOKEN, serving
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import wait_until

expect = pytest.importorskip("playwright.sync_api").expect


def test_a_saved_link_opens_again_and_holds_no_token(page, server):
    visit(page, server, "size=6&moves=e4e3&variation=e4c5&from=1&mode=play&tag.Black=A+B")
    before, (_, link) = address(page), saved(page, "link")
    assert TOKEN not in link + page.url
    page.click("#new")
    expect(page.locator("#variation")).to_be_hidden()
    paste(page, link)
    expect(page.locator("#variation")).to_be_visible()
    assert address(page) == before | {"paused": "1"}


def test_a_link_may_hold_passes_and_one_with_a_slip_stays_to_be_corrected(page, server):
    load(page, server, "moves=f5d6x3&mode=play")
    expect(page.locator("#problem")).to_contain_text("move 3")
    assert page.url == f"{server.url}#moves=f5d6x3&mode=play"
    square(page, "f5").click()
    expect(page.locator("#moves button")).to_have_count(2)
    page.go_back()
    expect(page.locator("#problem")).to_contain_text("move 3")
    assert page.url == f"{server.url}#moves=f5d6x3&mode=play"
    page.goto(f"{server.url}#moves={BEFORE_PASS}pass&mode=play&black=&white=")
    expect_board(page, game_of(BEFORE_PASS).final)


def test_a_slip_in_any_part_of_a_link_is_named_and_stays_in_the_address(page, server):
    causes = {
        "mvoes=f5d6": "mvoes is not a field",
        "f5d6": "f5d6 is not a field",
        "moves=f5d6&mode=anlyse": "not 'anlyse'",
        "moves=f5d6&ply=l": "ply must be a number",
        "moves=f5d6&paused=yes": "not 'yes'",
    }
    for link, cause in causes.items():
        visit(page, server, link)
        expect(page.locator("#problem")).to_contain_text(cause)
        assert page.url == f"{server.url}#{link}"


def test_a_browser_needs_the_printed_link_once(page, server):
    visit(page, server)
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#problem")).to_contain_text("needs the link")
    assert page.locator("#white-player option").count() == 0
    load(page, server)
    page.goto(f"{server.url}?token=stale")
    expect(page.locator("#problem")).to_contain_text("needs the link")
    page.goto(f"{server.url}#moves=f5d6&mode=play")
    expect_board(page, game_of("f5d6").final)


def test_bad_input_shows_its_cause_and_leaves_the_game(page, server):
    visit(page, server, "moves=f5d6&mode=play")
    square(page, "a1").click()
    expect(page.locator("#problem")).to_contain_text("a1 is illegal: it flips no disc")
    paste(page, "f5d6c3h8")
    expect(page.locator("#open-dialog .outcome")).to_contain_text("line 1: move 4: h8 is illegal")
    page.keyboard.press("Escape")
    page.evaluate("location.hash = 'moves=f5f5'")
    expect(page.locator("#problem")).to_contain_text("move 2: f5 is illegal")
    expect_board(page, game_of("f5d6").final)
    page.go_back()
    expect(page.locator("#problem")).to_be_hidden()
    assert game_in(page).transcript == "f5d6"


def test_two_tabs_keep_their_own_games_and_back_undoes_a_new_one(page, context, server):
    visit(page, server, "mode=play&black=&white=")
    page.keyboard.type("f5")
    expect_board(page, game_of("f5").final)
    with context.new_page() as other:
        other.goto(page.evaluate("location.href"))
        square(other, "f6").click()
        expect_board(other, game_of("f5f6").final)
        square(page, "d6").click()
        expect_board(page, game_of("f5d6").final)
        other.reload()
        expect_board(other, game_of("f5f6").final)
    page.click("#new")
    expect_board(page, Position.initial())
    page.go_back()
    expect_board(page, game_of("f5d6").final)


def test_a_lost_server_gives_a_message_and_the_game_goes_on_when_it_is_back(page):
    with serving() as first:
        visit(page, first, "moves=f5&mode=play&black=&white=")
    square(page, "d6").click()
    expect(page.locator("#problem")).to_contain_text("The server does not answer")
    with serving(port=first.port):
        expect_board(page, game_of("f5d6").final)
        expect(page.locator("#problem")).to_be_hidden()


def test_back_and_undo_with_the_server_down_keep_the_earlier_game(page, server):
    visit(page, server, "moves=f5d6c3&mode=play&black=&white=")
    page.click("#new")
    expect_board(page, Position.initial())
    page.keyboard.type("d3")
    expect_board(page, game_of("d3").final)
    page.route("**/api/*", lambda route: route.abort())
    page.go_back()
    expect(page.locator("#problem")).to_contain_text("The server does not answer")
    page.keyboard.press("u")
    page.keyboard.press("Home")
    page.dispatch_event("#undo", "click")
    page.unroute_all()
    expect_board(page, game_of("f5d6c3").final)
    page.go_forward()
    expect_board(page, game_of("d3").final)


def test_an_agent_moves_when_the_server_is_back_whatever_became_of_the_message(page, server):
    page.route("**/api/reply", lambda route: route.abort())
    page.route(server.url, lambda r: r.abort() if r.request.method == "HEAD" else r.continue_())
    visit(page, server, "moves=f5&mode=play")
    expect(page.locator("#problem")).to_contain_text("The server does not answer")
    square(page, "d6").click()
    expect(page.locator("#problem")).to_contain_text(f"It is the turn of {AGENT}")
    page.click("#dismiss")
    page.unroute_all()
    expect(page.locator("#news")).to_contain_text("White played")


def test_an_agent_that_failed_can_be_asked_again(page, server):
    page.route("**/api/reply", lambda route: route.fulfill(body='{"error": "it fell"}\n'), times=1)
    visit(page, server, "moves=f5&mode=play")
    expect(page.locator("#problem")).to_contain_text("it fell")
    page.click("#dismiss")
    expect(page.locator("#status")).to_have_text(f"{AGENT} waits.")
    page.click("#go-on")
    expect(page.locator("#news")).to_contain_text("White played")


def test_a_new_game_begins_though_an_agent_moves_meanwhile(page, server):
    held = {}
    page.route("**/api/reply", lambda route: held.update(reply=route))
    visit(page, server, "moves=f5&mode=play")
    page.route("**/api/show", lambda route: held.update(show=route))
    page.click("#new")
    wait_until(lambda: page.title() and len(held) == 2)  # routes are served only within a call
    held["reply"].continue_()
    expect(page.locator("#news")).to_contain_text("White played")
    held["show"].continue_()
    expect_board(page, Position.initial())
