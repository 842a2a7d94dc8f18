"""What the package stores and opens again: datasets, suites, tournaments and pattern weights."""

import hashlib
import json
import shutil
from unittest import mock

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy

from agents import Tournament, grade, load_suite, run_tournament
from agents.grading import suite_making
from othello_env import InputError, Position
from othello_env._runtime.files import write_tensors
from othello_env._runtime.runs import open_run
from solvers import Weights, load_dataset, load_games
from solvers.book.table_run import make_table
from solvers.datasets.store import Store
from solvers.datasets.verify import verify_dataset
from solvers.endgame.opening_table import find
from solvers.evaluator.fitting.folder import RUN, RunFolder, was_begun_without_network
from solvers.evaluator.fitting.run import PatternSettings
from solvers.evaluator.fitting.selfplay import NetworkRound, TableRound
from solvers.evaluator.weights import SHIPPED, default_weights
from tests.fuzz.harness import SAMPLES, Target, in_sample, no_refusal

# The parameters of the stored samples.
PATTERN_ROUNDS = [TableRound(games=26, depth=1, exact=4, td_lambda=1.0, iterations=1)]
NETWORK_ROUNDS = [
    *PATTERN_ROUNDS,
    NetworkRound(games=26, depth=1, exact=4, td_lambda=0.9, window=2),
]


def dataset(folder):
    store = Store.open(folder)
    report = verify_dataset(folder, workers=1)
    assert report["ok"] == (not report["problems"])
    load = load_games if store.kind == "games" else load_dataset
    options = {} if store.kind == "games" else {"augment": True}
    batches = list(load(folder, "all", 3, shuffle=True, seed=0, **options))
    assert sum(len(batch.scores) for batch in batches) == store.count()
    assert all(len({len(part) for part in batch if part is not None}) == 1 for batch in batches)


def rows_of(sample):
    """A target for a dataset's rows, given as JSON, behind a true checksum."""
    part = "train/part-00000.parquet"
    table = pq.read_table(SAMPLES / sample / part)

    def check(data, folder):
        try:
            rows = pa.Table.from_pylist(json.loads(data), table.schema)
            shutil.copytree(SAMPLES / sample, folder, dirs_exist_ok=True)
            pq.write_table(rows, folder / part)
        except Exception as error:
            raise InputError("no Parquet file can hold this") from error
        manifest = json.loads((folder / "manifest.json").read_text())
        digest = hashlib.sha256((folder / part).read_bytes()).hexdigest()
        manifest["shards"][0]["train"]["sha256"] = digest
        (folder / "manifest.json").write_text(json.dumps(manifest))
        dataset(folder)

    return Target(check, [json.dumps(table.to_pylist()).encode()])


def suite(folder):
    path = folder / suite_making.RESULT
    count = len(load_suite(path))
    if count:
        with no_refusal():
            json.dumps(report := grade("greedy", path, worst=2, workers=1), allow_nan=False)
        assert report["positions"] + report.get("estimated", {}).get("positions", 0) == count


def suite_content():
    """A target for a suite's header and arrays, given as JSON, behind a true checksum."""
    arrays = safetensors.numpy.load_file(SAMPLES / "suite-v1" / suite_making.RESULT)
    header = {"format": "othello-suite", "version": 1, "size": 4, "depth": 2}

    def check(data, folder):
        try:
            stored, lists = json.loads(data)
            with np.errstate(all="ignore"):
                given = {name: np.array(each, arrays[name].dtype) for name, each in lists.items()}
            write_tensors(folder / suite_making.RESULT, given, stored)
        except Exception as error:
            raise InputError("no suite's file can hold this") from error
        suite(folder)

    return Target(
        check, [json.dumps([header, {k: v.tolist() for k, v in arrays.items()}]).encode()]
    )


def suite_run(folder):
    made = suite_making.make_suite(folder, size=4, positions=2, workers=1)
    assert made.exact.all()


def grades(folder):
    suite = SAMPLES / "suite-v1" / suite_making.RESULT
    with mock.patch("agents.grading.picture.draw_loss_by_stage"):
        json.dumps(grade(["greedy", "random"], suite, out=folder, workers=1), allow_nan=False)


def tournament(folder):
    settings = Tournament(["greedy", "random"], games=3, openings="none")
    results = run_tournament(settings, out=folder, workers=1)
    assert results.matches[0].games == 6
    json.dumps(results.as_json(), allow_nan=False)


def shipped_weights():
    """A target for the weights' header, above the shipped arrays."""
    content = SHIPPED.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")

    def check(data, folder):
        (folder / "weights").write_bytes(len(data).to_bytes(8, "little") + data + content[end:])
        assert np.array_equal(Weights.load(folder / "weights").tables, default_weights().tables)

    return Target(check, [content[8:end]])


def pattern_run(folder):
    """All but the fit, which takes seconds."""
    rounds = PATTERN_ROUNDS if was_begun_without_network(folder) else NETWORK_ROUNDS
    wanted = {"seed": 0, "rounds": msgspec.to_builtins(rounds), "size": 8}
    with open_run(folder, RUN, wanted, PatternSettings) as run:
        stored = RunFolder(run, rounds, fit=None)
        with no_refusal():
            boards, labels = stored.games(stored.chunks(0))
    assert boards.shape[:2] == labels.shape == (60, 26)
    with no_refusal(), open_run(folder, RUN, wanted, PatternSettings) as run:
        assert len(RunFolder(run, rounds, fit=None).record["rounds"]) <= len(rounds)


def opening_table(folder):
    start = Position.initial(4)
    assert find(make_table(folder, start, 2, workers=1), start).score == -10


def with_finished_round(target):
    record = json.loads(target.seeds[0])
    record["rounds"] = [{"round": 1, "games": 26, "held_out_rmse": {"1-3": 3.5}}]
    return Target(target.check, [*target.seeds, json.dumps(record).encode()])


TARGETS = {
    "positions-manifest": in_sample("dataset-positions", "manifest.json", dataset),
    "games-manifest": in_sample("dataset-games", "manifest.json", dataset),
    "positions-rows": rows_of("dataset-positions"),
    "games-rows": rows_of("dataset-games"),
    "estimates-manifest": in_sample("dataset-estimates-v3", "manifest.json", dataset),
    "estimates-rows": rows_of("dataset-estimates-v3"),
    "small-games-manifest": in_sample("dataset-games-v3", "manifest.json", dataset),
    "small-games-rows": rows_of("dataset-games-v3"),
    "suite": in_sample("suite-v1", suite_making.RESULT, suite),
    "suite-content": suite_content(),
    "suite-run": in_sample("suite-run-v1", "suite.json", suite_run),
    "grades": in_sample("grades-v1", "grades.json", grades),
    "tournament": in_sample("tournament", "tournament.json", tournament),
    "tournament-games": in_sample("tournament", "games.jsonl", tournament),
    "opening-table": in_sample("opening-table-run", "solved.safetensors", opening_table),
    "opening-table-run": in_sample("opening-table-run", "run.json", opening_table),
    "pattern-weights": shipped_weights(),
    "pattern-run": with_finished_round(in_sample("patterns-run", "run.json", pattern_run)),
    "pattern-games": in_sample("patterns-run", "games-1-0.safetensors", pattern_run),
    "pattern-moves": in_sample("patterns-run-v2", "games-1-0.safetensors", pattern_run),
}
