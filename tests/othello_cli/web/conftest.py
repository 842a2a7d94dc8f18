"""A server, and a tab of Chromium that shows its board."""

from functools import partial

import pytest

from othello_cli.web import questions
from solvers import estimate
from tests.othello_cli.web.board import AGENT, DESKTOP, PATIENCE_MS, visit
from tests.othello_cli.web.serving import CHROMIUM, serving


@pytest.fixture(scope="module")
def server():
    with serving(f"{AGENT}=greedy") as client:
        yield client


@pytest.fixture(scope="module")
def context():
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=PATIENCE_MS)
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
