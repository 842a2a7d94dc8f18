import re
import shlex

import pytest

from agents.networks.files import SHIPPED
from agents.training.settings import METHODS
from othello_env._runtime.settings import checked_settings
from tests.support import ROOT

MANUAL = ROOT / "docs" / "training.md"


def test_the_first_example_runs_at_a_small_size(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = MANUAL.read_text("utf-8").partition("```python\n")[2].partition("```")[0]
    exec(code.replace("minutes=2", "steps=1, width=8, shard_games=2, games=2"), {})
    assert 0 < float(capsys.readouterr().out) < 36


@pytest.mark.parametrize("name", ["manual", *sorted(each.name for each in SHIPPED.iterdir())])
def test_the_commands_of_the_manual_and_of_each_model_card_are_valid(othello, monkeypatch, name):
    def check(method, out, *, config, progress, note, **settings):
        return checked_settings(METHODS[method], settings)

    monkeypatch.setattr("agents.train", check)
    page = MANUAL if name == "manual" else SHIPPED / name / "README.md"
    text = page.read_text("utf-8").replace("\\\n", "")
    commands = re.findall(r"^othello (train .*)", text, re.MULTILINE)
    assert {othello(*shlex.split(command), "--json").status for command in commands} == {0}
