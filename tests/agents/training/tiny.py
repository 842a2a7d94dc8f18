"""Settings for runs that take a moment, and ways to look at their folders."""

import csv
import json
import signal

from safetensors.numpy import load_file

from tests.support import ROOT

SAMPLES = ROOT / "tests" / "samples"
QUIET = {"device": "cpu", "threads": 1, "reports": 1, "ladder": [], "games": 2}
_SMALL = {**QUIET, "size": 4, "width": 8, "depth": 1, "batch_size": 32}
TINY = {
    "ppo": {**_SMALL, "envs": 16, "rollout": 4, "snapshot_every": 1},
    "distill": {**_SMALL, "network": "cnn", "batch_size": 1024, "teacher_games": 2},
    "alphazero": {**_SMALL, "network": "mlp", "shard_games": 4},
}


def assignments(settings):
    return [f"--set={name}={json.dumps(value)}" for name, value in settings.items()]


def ctrl_c(_, words):
    """As `progress`, it stops a run after one update."""
    if words != "labelling":
        signal.raise_signal(signal.SIGINT)


def checkpoint(folder):
    return load_file(folder / "checkpoint.safetensors")


def config(folder):
    return json.loads((folder / "config.json").read_text())


def history(folder):
    with (folder / "progress.csv").open() as file:
        rows = csv.DictReader(file)
        return [{name: float(text) for name, text in row.items() if text} for row in rows]
