"""How soon the served board answers: python benchmarks/browser.py

Each time is taken inside Chromium, from a click to the frame after the one that shows the result.
It needs the dev extra and Chromium.
"""

import argparse
import random
import shutil
import statistics
import subprocess
import sys

from playwright.sync_api import sync_playwright

TIMED_CLICK = """async ([target, awaited]) => {
  const frame = () => new Promise(requestAnimationFrame);
  const began = performance.now();
  document.querySelector(target).click();
  do await frame(); while (!document.querySelector(awaited));
  await frame();
  return performance.now() - began;
}"""
PLIES = 50


def replies(page, rng):
    """Play Black at random. A reply with a pass in it, which is paused for, ends the count."""
    times = []
    for ply in range(0, PLIES, 2):
        square = rng.choice(page.locator(".legal").all()).get_attribute("data-square")
        awaited = f"#moves :nth-child({ply + 2})"
        taken = page.evaluate(TIMED_CLICK, [f"[data-square={square}]", awaited])
        if page.inner_text(".banner"):
            break
        times.append(taken)
        page.wait_for_timeout(300)
    return times


def first_scores(page):
    """Step through that game, each time while the search of the last position is running."""
    page.click("#first")
    page.click("#analyse-tab")
    page.wait_for_selector(".mark")
    times = []
    for _ in range(page.locator("#moves button").count() - 1):
        times.append(page.evaluate(TIMED_CLICK, ["#next", "#ranking tbody tr"]))
        page.wait_for_timeout(100)
    page.click("#play-tab")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="search:depth=2")
    parser.add_argument("--games", type=int, default=2)
    options = parser.parse_args()
    command = [sys.executable, "-m", "othello_cli", "serve", options.agent, "--seed", "0"]
    times = {"a move and its reply": [], "the first scores": []}
    with (
        subprocess.Popen([*command, "--port=0", "--no-browser"], stdout=subprocess.PIPE) as server,
        sync_playwright() as driver,
    ):
        try:
            url = server.stdout.readline().decode().strip()
            page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(f"{url}#mode=analyse")
            page.wait_for_selector(".mark", timeout=600_000)  # by when all is compiled
            page.click("#play-tab")
            for seed in range(options.games):
                page.click("#new")
                page.wait_for_selector("#moves:empty", state="attached")
                times["a move and its reply"] += replies(page, random.Random(seed))
                times["the first scores"] += first_scores(page)
        finally:
            server.terminate()
    for name, taken in times.items():
        median, slowest = statistics.median(taken), max(taken)
        print(f"{name}: median {median:.0f} ms, slowest {slowest:.0f} ms, of {len(taken)}")


if __name__ == "__main__":
    main()
