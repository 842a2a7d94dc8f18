"""Each job of the board, as a person does it in Chromium."""

import json
import re
from urllib.parse import urlencode

import pytest
from numba.core import event

from othello_cli.web.questions import QUESTIONS
from othello_env import Game, Position, move_text, read_games, write_games
from othello_env._runtime.threads import cancellation
from othello_env.formats.writer import FORMATS
from solvers import solve
from tests.othello_cli.web.serving import CHROMIUM, running_jobs, serving
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import random_game, wait_until

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

MARKUP = "</script><img src=x onerror=alert(1)>"
AGENT = "<i>mine</i>"
GAME = random_game(0)
ENDING = Game.from_moves(GAME.moves[-12:], GAME.positions()[-13], {"Black": MARKUP, "White": "Ann"})
BOARD = "[...document.querySelectorAll('.disc')].map(disc => disc.dataset.side).join('')"
# The first search of a run may have to compile.
PATIENCE_MS = 180_000


@pytest.fixture(scope="module")
def server():
    with serving(f"{AGENT}=greedy") as client:
        yield client


@pytest.fixture(scope="module")
def context():
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        context = driver.chromium.launch(executable_path=CHROMIUM).new_context(
            reduced_motion="reduce"
        )
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture
def page(context):
    """A tab, in which a script's error, a dialog or a request to another site fails the test."""
    page, troubles = context.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda note: "net::ERR_" in note.text or troubles.append(note))
    local = ("http://127.0.0.1:", "file:")
    page.on("request", lambda request: request.url.startswith(local) or troubles.append(request))
    yield page
    assert page.locator("img, main i").count() == 0
    page.close()
    assert troubles == []


def visit(page, server, link=""):
    page.goto(f"{server.url}#{link}")
    page.wait_for_selector(".square")


def square(page, name):
    return page.locator(f"[data-square={name}]")


def squares(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => each.dataset.square)")


def expect_board(page, position):
    wanted = str(position)[:-2]
    page.wait_for_selector(".square")
    wait_until(lambda: page.evaluate(BOARD) == wanted, PATIENCE_MS / 1000)


def game_in(page, size=8):
    """The game that the page's address holds."""
    moves = re.search(r"moves=(\w+)", page.evaluate("location.hash"))
    return Game.from_moves(re.findall("..", moves[1]) if moves else [], size=size)


def signed(score, style=""):
    return f"{score:+{style}}".replace("-", "\N{MINUS SIGN}")


def paste(page, text):
    page.click("#open")
    page.fill("#pasted", text)
    page.click("#read")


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


def test_an_opponent_that_cannot_play_the_board_gives_way_to_one_that_can(page):
    with serving("perfect") as other:
        visit(page, other, "size=8")
        expect(page.locator("#problem")).to_contain_text("perfect is not offered on 8x8")
        expect(page.locator("#white")).to_have_text("search:depth=2")


def test_two_agents_play_each_other_until_paused(page, server):
    visit(page, server, "size=6&mode=play&black=random&white=greedy")
    page.wait_for_selector("#moves button")
    page.click("#pause")
    expect(page.locator("#status")).to_contain_text("waits")
    played = page.locator("#moves button").count()
    page.click("#go-on")
    page.wait_for_selector(f"#moves button:nth-child({played + 1})")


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


def test_a_list_keeps_the_keys_only_if_it_was_reached_by_them(page, server):
    visit(page, server, "moves=f5d6&mode=play")
    players = page.locator("#white-player")
    players.focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#white")).to_have_text("random")
    expect(players).to_be_focused()
    players.dispatch_event("pointerdown")
    players.select_option("greedy")
    page.keyboard.press("Home")
    assert (players.input_value(), page.input_value("#ply")) == ("greedy", "0")


def test_analysis_deepens_and_moving_on_cancels_it(page, server):
    visit(page, server, f"moves={GAME.transcript}&ply=20&mode=play&black=&white=")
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
    # The search redraws the list, which a real click would have to wait out.
    page.locator(f"{listing} button").first.dispatch_event("click")
    expect(page.locator(".banner")).to_have_text("Black had to pass")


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


def expect_review(page, rows):
    """The graph marks each mistake, and a click on one goes to that move."""
    mistakes = [row for row in rows if row["loss"] >= 4]
    assert mistakes
    expect(page.locator("#graph .sign")).to_have_count(len(mistakes))
    expect(page.locator("#mistakes button")).to_have_count(len(mistakes))
    expect(page.locator("#moves b:not(:empty)")).to_have_count(len(mistakes))
    expect(page.locator("#black")).to_have_text(MARKUP)
    page.locator("#graph .sign").last.click()
    expect_board(page, ENDING.positions()[mistakes[-1]["ply"]])
    expect(page.locator("#verdict")).to_contain_text(f"loses {mistakes[-1]['loss']}.")
    assert squares(page, ".marked") == [mistakes[-1]["best"]]
    page.locator("#graph").click(position={"x": 5, "y": 50})
    expect_board(page, ENDING.start)


def test_a_game_is_chosen_from_a_file_reviewed_and_saved(page, server, tmp_path, othello):
    write_games([game_of("f5d6", Black="Bo"), ENDING, GAME], file := tmp_path / "games.pgn.gz")
    visit(page, server)
    page.set_input_files("#file", file)
    expect(page.locator("#games button")).to_have_count(3)
    page.fill("#filter", "ann")
    page.locator("#games button").click()
    expect_review(page, othello("analyze", file, "--game", 2, "--json").json_lines)

    page.click("#save")
    for format in FORMATS:
        page.select_option("#format", format)
        with page.expect_download() as download:
            page.click("#download")
        (saved,) = read_games(download.value.path())
        assert (saved.start, saved.moves) == (ENDING.start, () if format == "obf" else ENDING.moves)
        assert format in ("obf", "transcript") or saved.tags["Black"] == MARKUP


def test_the_starred_move_of_a_review_is_played_in_place_of_the_mistake(page, server):
    key = {"start": str(ENDING.start), "transcript": ENDING.transcript}
    row = [row for row in server.result("review", game=key) if row["sign"]][-1]
    visit(page, server, urlencode({"start": key["start"], "moves": ENDING.transcript}))
    page.click("#review-tab")
    page.locator("#mistakes button").last.click()
    square(page, row["best"]).click()
    expect(page.locator("#analyse-tab")).to_have_attribute("aria-selected", "true")
    assert page.evaluate(BOARD) == str(Position.parse(row["position"]).play(row["best"]))[:-2]
    page.click("#back")
    expect_board(page, ENDING.positions()[row["ply"]])


def test_the_review_page_stands_alone(page, tmp_path, othello):
    write_games([game_of("f5d6"), ENDING], file := tmp_path / "games.pgn")
    outcome = othello("analyze", file, "-o", tmp_path / "review.html", "--json")
    requests = []
    page.on("request", requests.append)
    page.goto((tmp_path / "review.html").as_uri())
    page.select_option("#game", index=1)
    expect_review(page, [row for row in outcome.json_lines if row["game"] == 2])
    assert len(requests) == 1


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


def test_it_says_when_it_compiles(page, server, monkeypatch):
    def compile_for_ever(*_):
        with event.trigger_event("numba:compile"):
            cancellation().wait()

    monkeypatch.setattr(QUESTIONS["reply"], "answer", compile_for_ever)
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
    for mode in ("play", "analyse", "network", "review"):
        page.click(f"#{mode}-tab")
        expect(page.locator("#status.busy")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320
    papers = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2
