import re

import pytest

from tests.support import ROOT


@pytest.mark.parametrize("page", ["datasets.md", "threats.md"])
def test_the_pages_examples_hold(page, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / page).read_text("utf-8")
    code = "".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    assert "assert" in code
    exec(code, {})
