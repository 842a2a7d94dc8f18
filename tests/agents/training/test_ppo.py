import json
import sys

from agents import make_agent, train
from agents.networks.files import load_model
from tests import oracle
from tests.agents.training.tiny import QUIET, TINY, assignments, history
from tests.support import run_python


def test_a_short_run_in_full(tmp_path):
    """The env raises on an illegal move, so a run that ends has made none."""
    settings = {**QUIET, "ladder": "random", "games": 100, "envs": 256, "width": 32}
    summary = train("ppo", tmp_path, steps=60_000, **settings)
    assert summary["scores"]["random"] > 0.8
    first, last = history(tmp_path)
    assert last["score/random"] > first["score/random"]
    for column in ("discs_lost", "opening/discs_lost_estimated", "endgame/value_error"):
        assert last[column] < first[column]
    assert "opening/discs_lost" not in last
    assert not summary["by_stage"]["opening"]["exact"]
    assert last["steps"] == summary["steps"] >= 60_000
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    (events,) = (tmp_path / "tensorboard").iterdir()
    assert b"score/random" in events.read_bytes()

    positions = [oracle.random_position(seed, 5 + 2 * seed) for seed in range(25)]
    code = "import sys, agents; sys.modules['torch'] = None; "
    code += "print(list(map(agents.make_agent(sys.argv[1]).act, sys.argv[2:])))"
    elsewhere = json.loads(run_python("-c", code, f"model:{tmp_path}", *positions).stdout)
    assert elsewhere == list(map(make_agent(f"model:{tmp_path}").act, positions))


def test_a_mix_of_opponents_with_the_solvers_help_and_a_cnn(othello, tmp_path, monkeypatch):
    (tmp_path / "counted.py").write_text(
        "calls = []\ndef play(p):\n    calls.append(p)\n    return p.legal_moves()[0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    result = othello(
        *["train", "--out", tmp_path / "run", *assignments(TINY["ppo"]), "--size=8"],
        *["--steps=640", "--network=cnn", "--opponent=self", "--opponent=python:counted:play"],
        *["--solve-at=4", "--regret-at=6", "--regret-weight=1", "--reward=outcome"],
    )
    assert "Trained: cnn of width 8 and depth 1, 640 steps" in result.out
    assert "opening (estimated)" in result.out
    assert 280 < len(sys.modules.pop("counted").calls) < 360  # half of the replies
    assert load_model(tmp_path / "run").value_meaning == "outcome"
    assert load_model(tmp_path / "run").prior_temperature == 2
