"""Analysis, variations and the explorer, as a person does it in Chromium."""

import re

import pytest

from othello_cli.web import questions
from othello_env import Game, Position, move_text, write_games
from othello_env.formats.writer import game_text
from solvers import Book, estimate, solve
from tests.othello_cli.web.board import (
    AGENT,
    BOARD,
    ENDING,
    GAME,
    UNFINISHED,
    address,
    asked,
    expect_board,
    load,
    paste,
    saved,
    saved_game,
    signed,
    square,
    squares,
    visit,
)
from tests.othello_cli.web.serving import running_jobs
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import wait_until

expect = pytest.importorskip("playwright.sync_api").expect


def test_analysis_deepens_and_moving_on_cancels_it(page, server, monkeypatch):
    monkeypatch.setattr(questions, "estimate", estimate)
    load(page, server, f"moves={GAME.transcript}&ply=20&mode=play&black=&white=")
    page.evaluate("document.querySelector('#seconds').value = 60")
    page.click("#analyse-tab")
    expect(page.locator("#assessment")).to_contain_text(re.compile(r"≈.*depth \d\d"))
    expect(page.locator("#status")).to_have_text("Thinking…")
    assert page.locator(".mark.estimated").count() == len(GAME.positions()[20].legal_moves())
    assert page.locator(".mark.exact").count() == 0

    late = GAME.positions()[50]
    page.locator("#moves button").nth(49).click()
    expect(page.locator("#status")).to_have_text("Solved.")
    wait_until(lambda: not running_jobs(), seconds=30)
    truth = solve(late, all_moves=True)
    for action, score in truth.moves.items():
        expect(square(page, move_text(action)).locator(".exact")).to_have_text(signed(score))
    best = {move_text(action) for action, score in truth.moves.items() if score == truth.score}
    assert set(squares(page, ".square:has(.best)")) == best

    page.locator("#best-line button").last.click()
    expect(page.locator("#status")).to_have_text("The game is over.")
    discs = page.evaluate(BOARD)
    assert Position.parse(discs + str(late)[-2:]).score == truth.score


@pytest.mark.parametrize("listing", ["#best-line", "#ranking"])
def test_a_click_on_a_listed_pass_makes_it(page, server, listing):
    visit(page, server, f"moves={BEFORE_PASS}&ply={len(BEFORE_PASS) // 2}&mode=analyse")
    expect(page.locator(".banner")).to_have_text("Black must pass")
    page.locator(f"{listing} button").first.click()
    expect(page.locator(".banner")).to_have_text("Black had to pass")


def test_a_click_counts_though_the_search_deepens_under_it(page, server):
    # The test feeds the stream of scores itself, one line at a time.
    load(page, server)
    page.evaluate("""() => {
        const real = fetch;
        window.fetch = async (url, options) => url !== "/api/scores" ? real(url, options)
          : new Response(new ReadableStream({ start: (stream) => (window.scores = stream) }));
        let depth = 0;
        window.deepen = () => {
          depth += 1;
          const result = { score: 1, moves: { f5: 1 }, pv: ["f5"], exact: false, depth };
          scores.enqueue(new TextEncoder().encode(JSON.stringify({ result }) + "\\n"));
          document.querySelector("#status").textContent = "";
        };
    }""")
    for target in ("#best-line button", "#ranking button", "[data-square=f5]"):
        visit(page, server, "mode=analyse")
        page.evaluate("deepen()")
        page.hover(target)
        page.mouse.down()
        page.evaluate("deepen()")
        expect(page.locator("#status")).to_have_text("Thinking…")
        page.mouse.up()
        expect_board(page, game_of("f5").final)
    load(page, server)  # the next test needs the real scores


@pytest.mark.parametrize(
    "game",
    [game_of("f5d6c3d3", Black="You", White="greedy"), Game(ENDING.start, ()), UNFINISHED],
    ids=["played", "position", "unfinished"],
)
def test_the_best_line_from_the_last_move_is_a_variation(page, server, game):
    visit(page, server)
    paste(page, game_text(game, "pgn"))
    expect_board(page, game.final)
    page.click("#analyse-tab")
    expect(page.locator("#status.busy")).to_have_count(0)
    page.locator("#best-line button").nth(5).click()
    expect(page.locator("#variation")).to_be_visible()
    expect(page.locator("#moves button:not(.tried)")).to_have_count(len(game.moves))
    assert page.locator("#moves .tried").count() >= 6
    page.click("#play-tab")
    assert saved(page)[1] == game_text(game, "pgn")
    page.click("#back")
    expect_board(page, game.final)
    expect(page.locator("#moves button")).to_have_count(len(game.moves))


def test_a_variation_becomes_the_game_only_when_it_is_kept(page, server):
    replies = asked(page, "reply")
    visit(page, server, "moves=f5d6&mode=analyse&black=&white=greedy&tag.Event=Open&tag.Result=1-0")
    page.keyboard.type("c3")
    expect(page.locator("#variation")).to_be_visible()
    page.click("#play-tab")
    square(page, "d3").click()
    expect(page.locator("#problem")).to_contain_text("Keep the variation")
    assert address(page)["moves"] == "f5d6"
    page.click("#keep")
    expect(page.locator("#status")).to_have_text("greedy waits.")
    kept = saved_game(page)
    assert (kept.transcript, dict(kept.tags), replies) == ("f5d6c3", {"Event": "Open"}, [])
    page.go_back()
    expect(page.locator("#variation")).to_be_visible()
    assert address(page)["moves"] == "f5d6"


def test_a_kept_variation_names_nobody_for_the_users_moves(page, server):
    visit(page, server, "moves=f5d6c3&ply=1&mode=analyse&tag.Black=Ann&tag.White=Bo")
    page.keyboard.type("f6e6")
    expect_board(page, game_of("f5f6e6").final)
    page.click("#keep")
    assert saved_game(page).tags == {"Black": "Ann; You from move 3", "White": "You"}


def test_an_opened_game_waits_in_play_and_keeps_its_names(page, server):
    replies = asked(page, "reply")
    visit(page, server)
    paste(page, game_text(UNFINISHED, "pgn"))
    expect_board(page, UNFINISHED.final)
    page.click("#play-tab")
    expect(page.locator("#status")).to_have_text(f"{AGENT} waits.")
    assert (page.inner_text("#black"), page.inner_text("#white"), replies) == ("Ann", "Bo", [])
    assert saved(page) == ("Ann-v-Bo-2001-02-03-5-moves.pgn", game_text(UNFINISHED, "pgn"))

    page.click("#go-on")
    expect(page.locator("#status")).to_have_text("Your move.")
    assert saved_game(page).tags == {**UNFINISHED.tags, "White": f"Bo; {AGENT} from move 6"}
    page.go_back()
    expect_board(page, UNFINISHED.final)
    expect(page.locator("#white")).to_have_text("Bo")


def test_a_variation_survives_a_reload_and_gives_the_game_back(page, server):
    visit(page, server, "moves=f5d6c3d3&ply=1&mode=analyse&tag.Black=Ann")
    square(page, "f6").click()
    expect(page.locator("#variation")).to_be_visible()
    page.reload()
    expect_board(page, game_of("f5f6").final)
    page.click("#back")
    page.click("#last")
    expect_board(page, game_of("f5d6c3d3").final)
    expect(page.locator("#black")).to_have_text("Ann")


def test_a_network_is_shown_beside_the_true_scores(page, server):
    late = GAME.positions()[50]
    view = server.result("network", position=str(late), agent="distilled", simulations=128)
    truth = solve(late, all_moves=True).moves
    visit(page, server, f"moves={GAME.transcript}&ply=50&mode=network&network=distilled")
    expect(page.locator("#status")).to_have_text("Solved.")
    rows = {
        row.split()[0]: row.split()[1:]
        for row in page.locator("#ranking tbody tr").all_inner_texts()
    }
    assert len(rows) == len(truth) > 1
    for action, score in truth.items():
        shown, _, policy, visits = rows[move := move_text(action)]
        assert (shown, int(visits)) == (signed(score), view["visits"][move])
        assert float(policy.strip("%")) == pytest.approx(100 * view["policy"][move], abs=0.5)
        expect(square(page, move)).to_have_text(f"{view['policy'][move]:.0%}{signed(score)}")
    expect(page.locator("#values")).to_contain_text(signed(view["value"], ".1f"))


def test_the_explorer_shows_the_book_and_the_open_files_games(page, server, tmp_path):
    rows = page.locator("#explorer tbody tr")
    load(page, server, "moves=f5&mode=book")
    expect(rows).to_have_text([re.compile(each) for each in ("Perpend", "Diagonal", "Parallel")])
    best = Book().moves(game_of("f5").final)[0]
    expect(square(page, "d6")).to_contain_text(signed(best.score, "z.1f"))

    games = [game_of("f5d6c3", Result="0-1"), game_of("c4e3", Result="0-1"), game_of("f5f4")]
    write_games(games, file := tmp_path / "<i>games.pgn")
    page.set_input_files("#file", file)
    expect(page.locator("#games button")).to_have_count(3)
    page.keyboard.press("Escape")
    expect(rows.first).to_contain_text(re.compile(r"Perpendicular.*22/\W?0/\W?0$"))
    expect(page.locator("#explored-file")).to_contain_text("3 games of <i>games.pgn")

    server.server._setup.open_files.clear()  # as after a restart
    rows.first.locator("button").click()
    expect(page.locator("#opening-name")).to_have_text("Perpendicular")
    expect(rows.filter(has_text="c3").locator("td").last).to_have_text(re.compile(r"0\D+0\D+1"))
    assert (address(page)["moves"], address(page)["variation"]) == ("f5", "f5d6")

    visit(page, server, "moves=f5f6e6f4&mode=book")
    expect(page.locator("#explorer")).to_contain_text("Raccoon Dog")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320

    visit(page, server, "moves=f5d6c3d3c4g6g5&mode=review")
    expect(page.locator("#reviewed-opening")).to_have_text("Opening: Tiger. 6. g6 leaves the book.")
    page.click("#book-tab")
    expect(page.locator("#status")).to_contain_text("lacks this position")
