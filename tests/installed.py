"""A new user's first jobs. `.ci/run` runs this on the built wheel, with no extras, elsewhere."""

import importlib.util
import json
import shlex
import subprocess
import sys
import urllib.request
from pathlib import Path

import gymnasium as gym
import pyarrow.parquet

import othello_env
from othello_env._runtime import release

OTHELLO = Path(sys.executable).with_name("othello")


def othello(*arguments):
    command = [OTHELLO, *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


assert "site-packages" in othello_env.__file__
assert not any(map(importlib.util.find_spec, ["torch", "evaluate", "train"]))
assert "torch" in release.install_command("train")

study = othello("evaluate", "--games", "2000")
assert [row["agent"][-1] for row in study["standings"]] == ["1", "3", "2"]

env = gym.make("Othello-v0", opponent="evaluation1")
_, info = env.reset(seed=0)
over = False
while not over:
    _, _, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
assert env.unwrapped.position.is_over

assert othello("solve", "--OX" + "X" * 60 + " X")["score"] == 64
assert othello("solve", str(othello_env.Position.initial(6)))["score"] == -4
assert othello("grade", "alphazero", "--on", "six", "--limit", "200")["mean_disc_loss"] < 2

othello("dataset", "labels", "--positions", "200", "--empties", "8-10")
splits = [pyarrow.parquet.read_table(f"labels/{name}") for name in ("train", "validation", "test")]
assert sum(map(len, splits)) == 200

# The pattern weights, the policies and the openings are in the package.
ladder = othello("evaluate", "search:depth=4", "ppo", "distilled", "random", "--games", "10")
assert ladder["standings"][-1]["agent"] == "random"

# The review page needs no extra. The server says what it needs, and then works.
assert othello("analyze", "f5", "-o", "review.html")["move"] == "f5"
assert "class Board" in Path("review.html").read_text("utf-8")
serve = [OTHELLO, "serve", "greedy", "--port", "0", "--no-browser"]
refusal = subprocess.run(serve, capture_output=True, text=True, timeout=60).stderr
subprocess.run(
    [sys.executable, "-m", *shlex.split(refusal[refusal.index("pip ") :]), "-q"], check=True
)
with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
    try:
        url, token = server.stdout.readline().strip().split("?token=")
        fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
        assert b"class Board" in fetch(f"{url}board.js").read()
        question = b'{"game": {"transcript": "f5"}, "agent": "greedy"}'
        asked = urllib.request.Request(
            f"{url}api/reply", question, {"Authorization": f"Bearer {token}"}
        )
        assert len(json.loads(fetch(asked).readlines()[-1])["result"]["moves"]) == 2
    finally:
        server.terminate()
print("The installed wheel works.")
