"""Each job of the board, as a person does it in Chromium."""

import json
import re
import signal
import subprocess
import zipfile
from functools import partial
from urllib.parse import parse_qsl, urlencode

import pytest
from numba.core import event

from othello_cli.web import questions
from othello_env import Game, Position, move_text, read_games, write_games
from othello_env._runtime.threads import cancellation
from othello_env.formats.writer import FORMATS, game_text
from solvers import Book, estimate, solve
from tests.othello_cli.web.serving import CHROMIUM, TOKEN, running_jobs, serving
from tests.othello_env.formats.examples import BEFORE_PASS, game_of
from tests.stored import random_game, wait_until
from tests.support import COMMAND, environment

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")

MARKUP = "</script><img src=x onerror=alert(1)>"
AGENT = "<i>mine</i>"
GAME = random_game(0)
ENDING = Game.from_moves(GAME.moves[-12:], GAME.positions()[-13], {"Black": MARKUP, "White": "Ann"})
BOARD = "[...document.querySelectorAll('.disc')].map(disc => disc.dataset.side).join('')"
UNFINISHED = game_of("f5d6c3d3c4", Black="Ann", White="Bo", Event="Open", Date="2001.02.03")
DESKTOP = {"width": 1010, "height": 690}
# The first search of a run may have to compile.
PATIENCE_MS = 180_000
FOLLOW_LINK = """(link) => {
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
    document.activeElement.blur();
    history.pushState(null, "", link);
    dispatchEvent(new PopStateEvent("popstate"));
}"""


@pytest.fixture(scope="module")
def server():
    with serving(f"{AGENT}=greedy") as client:
        yield client


@pytest.fixture(scope="module")
def context():
    expect.set_options(timeout=PATIENCE_MS)
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        context = browser.new_context(reduced_motion="reduce", viewport=DESKTOP)
        context.set_default_timeout(PATIENCE_MS)
        yield context
        browser.close()


@pytest.fixture(scope="module")
def tab(context):
    """One for all tests, since a new tab costs more than most of them, and its list of troubles."""
    page, troubles = context.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("dialog", troubles.append)
    page.on("console", lambda note: "Failed to load resource" in note.text or troubles.append(note))
    local = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda request: request.url.startswith(local) or troubles.append(request))
    return page, troubles


@pytest.fixture
def page(tab, server, monkeypatch):
    """A tab, in which a script's error, a dialog or a request to another site fails the test."""
    page, troubles = tab
    troubles.clear()
    # An analysis ends at a depth, and not when its time is up.
    monkeypatch.setattr(questions, "estimate", partial(estimate, depth=8))
    yield page
    markup = page.locator("img, main i").count()
    page.unroute_all(behavior="ignoreErrors")
    visit(page, server)  # which stops the page's work
    page.set_viewport_size(DESKTOP)
    assert (markup, troubles) == (0, [])


def load(page, server, link=""):
    """Load the page anew, so that it remembers no scores or reviews."""
    page.goto(f"{server.url}?token={TOKEN}#{link}")
    page.wait_for_selector("main:not([inert])")


def visit(page, server, link=""):
    """Follow a link within the page if that is loaded, which takes a fifth of the time."""
    if page.url.startswith(f"{server.url}#"):
        page.evaluate(FOLLOW_LINK, f"#{link}")
        page.wait_for_selector("main:not([inert])")
    else:
        load(page, server, link)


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


def address(page):
    return dict(parse_qsl(page.evaluate("location.hash.slice(1)")))


def asked(page, question):
    """A list that gains each such request from now on."""
    requests = []
    page.on("request", lambda r: r.url.endswith(f"/api/{question}") and requests.append(r))
    return requests


def saved(page, format="pgn", what=None):
    """The name and the text of a download."""
    page.click("#save")
    page.select_option("#format", format)
    if what:
        page.select_option("#what", what)
    with page.expect_download() as download:
        page.click("#download")
    page.keyboard.press("Escape")
    return download.value.suggested_filename, download.value.path().read_text("utf-8")


def saved_game(page, **choices):
    (game,) = read_games(saved(page, **choices)[1])
    return game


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


def expect_review(page, rows):
    """The graph marks each mistake, and a click on one goes to that move."""
    mistakes = [row for row in rows if row["loss"] >= 4]
    assert mistakes
    expect(page.locator("#graph .sign")).to_have_count(len(mistakes))
    expect(page.locator("#mistakes button")).to_have_count(len(mistakes))
    for button, row in zip(page.locator("#mistakes button").all(), mistakes, strict=True):
        expect(button).to_contain_text(f"loses {row['loss']}")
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
    names = set()
    for format in FORMATS:
        page.select_option("#format", format)
        with page.expect_download() as download:
            page.click("#download")
        names.add(download.value.suggested_filename)
        (game,) = read_games(download.value.path())
        assert (game.start, game.moves) == (ENDING.start, () if format == "obf" else ENDING.moves)
        assert format in ("obf", "transcript") or game.tags["Black"] == MARKUP
    assert len(names) == len(FORMATS)
    for name in names:
        assert re.fullmatch(r"script-[\w-]+-v-Ann-(\d+-moves|position)\.\w+", name)


def test_a_search_lists_a_players_games_first_whatever_their_accents(page, server, tmp_path):
    games = [game_of("f5d6", Black=f"Player {100 + n}", White="Player 21") for n in range(210)]
    games += [game_of("f5", Black="Player 1"), game_of("f5f6", White="S\xf8ren L\xe9vy")]
    write_games(games, file := tmp_path / "games.pgn")
    visit(page, server)
    page.set_input_files("#file", file)
    listed = page.locator("#games button")
    expect(listed).to_have_count(200)
    page.click("#more")
    expect(listed).to_have_count(212)
    expect(page.locator("#more")).to_be_hidden()
    page.fill("#filter", "Player 1")
    expect(listed).to_have_text([re.compile(r"^211Player 1 against \?"), re.compile("^1Player")])
    page.fill("#filter", "levy soren")
    expect(listed).to_have_text([re.compile("^212")])


def test_a_zip_in_another_encoding_opens_as_on_the_command_line(page, server, tmp_path):
    with zipfile.ZipFile(file := tmp_path / "games.zip", "w") as archive:
        archive.writestr("a.pgn", '[Black "\u9ad8\u68a8"]\n1. f5 d6\n'.encode("shift_jis"))
        archive.writestr("b.txt", "f5f6\n")
    visit(page, server)
    page.set_input_files("#file", file)
    expect(page.locator("#games button")).to_have_count(2)
    expect(page.locator("#notes")).to_contain_text("give the encoding with the Encoding field")
    page.fill("#encoding", "shift_jis")
    page.keyboard.press("Enter")
    expect(page.locator("#games button").first).to_contain_text("\u9ad8\u68a8")


def test_moves_are_read_on_the_pages_board_and_no_other(page, server, othello):
    outcome = page.locator("#open-dialog .outcome")
    reads = asked(page, "open")
    visit(page, server)
    paste(page, slip := "f5d6c3d3c4f4c5b3c1e3d2c6b4a3g4")
    expect(outcome).to_contain_text("move 9: c1 is illegal")
    assert outcome.inner_text().partition("move 9")[2] in othello("analyze", slip).err
    page.fill("#pasted", "d3d4")
    page.click("#read")
    expect(outcome).to_contain_text("choosing 4x4 reads them")

    page.select_option("#read-size", "6")
    page.keyboard.press("Escape")
    page.click("#open")
    assert page.input_value("#read-size") == "8"
    page.select_option("#read-size", "4")
    page.click("#read")
    expect_board(page, Game.from_moves(["d3", "d4"], size=4).final)
    assert [request.post_data_json["size"] for request in reads] == [8, 8, 4]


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


def test_a_deeper_review_is_saved_as_it_is_shown(page, server, tmp_path):
    link = {"start": str(ENDING.start), "moves": ENDING.transcript, "mode": "review"}
    visit(page, server, urlencode(link))
    page.wait_for_selector("#graph .sign")
    reviews = asked(page, "review")
    page.check("#deep")
    page.wait_for_selector("#graph .sign")
    totals = page.inner_text("#totals")
    (file := tmp_path / "review.html").write_text(saved(page, "html")[1], "utf-8")
    page.goto(file.as_uri())
    assert page.inner_text("#totals") == totals
    assert [request.post_data_json["deep"] for request in reviews] == [True]


def test_the_starred_move_of_a_review_is_played_in_place_of_the_mistake(page, server):
    key = {"start": str(ENDING.start), "transcript": ENDING.transcript}
    row = [row for row in server.result("review", game=key) if row["sign"]][-1]
    visit(
        page,
        server,
        urlencode({"start": key["start"], "moves": ENDING.transcript, "tag.White": "Bo"}),
    )
    page.click("#review-tab")
    page.locator("#mistakes button").last.click()
    square(page, row["best"]).click()
    expect(page.locator("#analyse-tab")).to_have_attribute("aria-selected", "true")
    assert page.evaluate(BOARD) == str(Position.parse(row["position"]).play(row["best"]))[:-2]
    game, variation = saved_game(page), saved_game(page, what="variation")
    assert (game.moves, game.tags["White"]) == (ENDING.moves, "Bo")
    assert (variation.transcript[-2:], "White" in variation.tags) == (row["best"], False)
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
