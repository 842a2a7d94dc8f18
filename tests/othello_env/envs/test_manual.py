import re

import pytest

from tests.support import ROOT


def test_the_examples_in_the_manual_run():
    pytest.importorskip("pettingzoo")
    page = (ROOT / "docs" / "environments.md").read_text(encoding="utf-8")
    examples, names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {}
    for example in examples:
        exec(example, names)
    assert len(examples) == 5
    assert names["batch"].is_over.all()
