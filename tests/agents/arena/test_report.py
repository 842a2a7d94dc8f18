import shutil

import pytest

from agents import Tournament, run_tournament
from othello_env import read_games
from tests.agents.helpers import first_move, saved_games

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
NAMES = ["</script><img src=x onerror=alert(1)>", '"{{ 7*7 }}" & <b>', "plain"]
BOARD = "[...document.querySelectorAll('.disc')].map(disc => disc.dataset.side).join('')"


def fragile(position):
    if position.empties < 20 and position.black_to_move:
        raise ValueError("<i>broken</i>")
    return first_move(position)


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_the_report_in_a_browser(tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    agents = dict(zip(NAMES, ["evaluation1", "random", fragile], strict=True))
    results = run_tournament(Tournament(agents, games=10), out=tmp_path)
    games = {game.transcript: game for game in saved_games(tmp_path)}
    address, events = (tmp_path / "report.html").as_uri(), []

    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        page.on("request", lambda request: events.append(request.url))
        for trouble in ("pageerror", "console", "dialog"):
            page.on(trouble, lambda event: events.append(str(event)))
        page.goto(address)

        ranked = [each.agent for each in results.standings]
        assert page.locator("#standings td:nth-child(2)").all_inner_texts() == ranked
        assert page.locator("#ratings .label").all_inner_texts()[:3] == ranked
        assert page.locator("img, i, td b").count() == 0
        assert "<i>broken</i>" in page.inner_text("#forfeits")
        row, column = (ranked.index(name) for name in NAMES[:2])
        cell = page.locator("#cross-table tbody tr").nth(row).locator("td").nth(2 + column)
        assert cell.inner_text() == f"{100 * results.matches[0].score:.1f}"

        bars = [bar.bounding_box() for bar in page.locator("#ratings .bar").all()]
        dots = [dot.bounding_box()["x"] for dot in page.locator("#ratings circle").all()]
        elos = [each.elo for each in results.standings]
        scale = (dots[0] - dots[2]) / (elos[0] - elos[2])
        widths = [scale * (each.elo_high - each.elo_low) for each in results.standings]
        assert [bar["width"] for bar in bars] == pytest.approx(widths, abs=4)

        for index in (0, page.locator("#game option").count() - 1):
            page.select_option("#game", index=index)
            game = games[page.inner_text("#transcript")]
            boards = [str(position)[:64] for position in game.positions()]
            assert page.inner_text("#black") == game.tags["Black"]
            for control, ply in (("#next", 1), ("#last", -1), ("#previous", -2), ("#next", -1)):
                page.click(control)
                assert page.evaluate(BOARD) == boards[ply]
            assert page.is_disabled("#next")
            page.locator("#moves button").nth(9).click()
            page.keyboard.press("ArrowRight")
            assert page.evaluate(BOARD) == boards[11]

        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert events == [address]

        long_names = [f"{name}_of_a_long_training_run/checkpoints/{'9' * 30}" for name in "ab"]
        level = Tournament(dict.fromkeys(long_names, "random"), games=3, size=4)
        run_tournament(level, out=tmp_path / "level")
        page.set_viewport_size({"width": 1280, "height": 800})
        page.goto((tmp_path / "level" / "report.html").as_uri())
        assert "It may be chance" in page.inner_text("main")
        assert long_names[0] in page.inner_text("#matches")
        for table in page.locator(".scroll").all():
            assert table.evaluate("box => box.scrollWidth - box.clientWidth") == 0

        small = Tournament(["greedy", "random"], games=1, openings="none", size=6)
        run_tournament(small, out=tmp_path / "small")
        page.goto((tmp_path / "small" / "report.html").as_uri())
        page.click("#last")
        ends = [str(game.final)[:36] for game in read_games(tmp_path / "small" / "games.jsonl", 6)]
        assert page.evaluate(BOARD) in ends


def test_a_sweep_is_shown_as_a_bound_on_one_side(othello):
    flags = ["--games", 10, "--size", 6]
    assert "or more)" in othello("evaluate", "search:depth=3", "random", *flags).out
    assert "or less)" in othello("evaluate", "random", "search:depth=3", *flags).out
