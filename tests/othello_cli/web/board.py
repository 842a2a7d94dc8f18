"""The board in Chromium: the games and steps that its tests share."""

import re
from urllib.parse import parse_qsl

from othello_env import Game, read_games
from tests.othello_cli.web.serving import TOKEN
from tests.othello_env.formats.examples import game_of
from tests.stored import random_game, wait_until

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
