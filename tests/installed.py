"""A new user's first jobs. `.ci/run` runs this on the built wheel, with no extras, elsewhere."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import pyarrow.parquet

import othello_env
from othello_env import release


def othello(*arguments):
    command = [Path(sys.executable).with_name("othello"), *arguments, "--json"]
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

othello("dataset", "labels", "--positions", "200", "--empties", "8-10")
splits = [pyarrow.parquet.read_table(f"labels/{name}") for name in ("train", "validation", "test")]
assert sum(map(len, splits)) == 200

# The pattern weights, the policies and the openings are in the package.
ladder = othello("evaluate", "search:depth=4", "ppo", "distilled", "random", "--games", "10")
assert ladder["standings"][-1]["agent"] == "random"
print("The installed wheel works.")
