import re

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def run_first_example(page):
    names = {}
    exec(re.search(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)[1], names)
    return names


def test_the_readmes_example_scores_every_move():
    names = run_first_example(ROOT / "README.md")
    assert sorted(names["best"].moves) == names["env"].unwrapped.position.legal_moves()
    assert names["best"].score == max(names["best"].moves.values())


def test_the_solver_pages_example_holds():
    assert run_first_example(ROOT / "docs" / "solver.md")["solution"].exact
