"""A folder never mixes the games of two versions of an agent."""

import dataclasses
import enum
import functools
import json
import logging
import shutil

import numpy as np
import pytest

from agents import Tournament, make_agent, network_agent, run_tournament
from agents.networks.files import SHIPPED
from agents.registry import fingerprint, parse_spec
from othello_env import InputError
from othello_env._runtime.runs import FolderFormat, file_digest
from solvers import Weights, estimate_batch, make_dataset
from solvers.evaluator.weights import default_file
from tests import oracle
from tests.agents.helpers import saved_games
from tests.fuzz.harness import SAMPLES
from tests.solvers.made_weights import made_weights
from tests.stored import rows_in


def tournament(folder, spec, **options):
    return run_tournament(Tournament([spec, "random"], games=1), out=folder, **options)


def dataset(folder, spec, **options):
    make_dataset(folder, games=2, shard_size=1, test=0, validation=0, agent=spec, **options)
    (folder / "train" / "part-00001.parquet").unlink()  # so that the next run has games to play


@pytest.mark.parametrize("run", [tournament, dataset])
@pytest.mark.parametrize("changed", ["model", "shipped", "weights", "default", "checkpoint"])
def test_a_folder_whose_agent_has_changed_takes_no_more(tmp_path, monkeypatch, run, changed):
    model, weights = shutil.copytree(SHIPPED / "ppo", tmp_path / "ppo"), tmp_path / "weights"
    Weights.zeros().save(weights)
    monkeypatch.setattr("agents.networks.files.SHIPPED", tmp_path)
    monkeypatch.setattr("solvers.evaluator.weights.default_file", lambda size=8: weights)
    monkeypatch.setattr("solvers.evaluator.weights.default_weights", lambda size=8: made_weights())
    (tmp_path / "bot.py").write_text("def f(position, file):\n    return position.legal_moves()[0]")
    spec = {
        "model": f"model:{model}",
        "shipped": "ppo",
        "weights": f"search:depth=1,weights={weights}",
        "default": "search:depth=1",
        "checkpoint": f"python:file={weights}:{tmp_path / 'bot.py'}:f",
    }[changed]
    notes = []
    for _ in range(2):
        run(tmp_path / "out", spec, note=notes.append)
    assert not [note for note in notes if "fingerprint" in note]
    made_weights().save(weights)
    shutil.copytree(SHIPPED / "distilled", model, dirs_exist_ok=True)
    if run is tournament:
        assert "the folder takes no more" in run(tmp_path / "out", spec).warnings[0]
    else:
        with pytest.raises(InputError, match=r"changed after .* was begun"):
            run(tmp_path / "out", spec)


def test_the_pattern_weights_are_those_of_the_size_played():
    prints = [fingerprint(parse_spec("search"), size) for size in (4, 6, 8)]
    files = [default_file(size) for size in (4, 6, 8)]
    assert prints == [{"pattern weights": file_digest(file)} if file else {} for file in files]
    assert prints[0] == {} != prints[2] != prints[1]


@pytest.fixture
def old(tmp_path, monkeypatch):
    """Unfinished folders of version 1, whose agents are `ppo` and the table beside them."""
    monkeypatch.chdir(shutil.copytree(SAMPLES / "agents-v1", tmp_path / "old"))
    return tmp_path / "old"


def resume_tournament(**options):
    settings = Tournament(["ppo", "weights:table.txt"], games=2)
    return run_tournament(settings, out="tournament", **options)


def resume_dataset(name, spec, **options):
    return make_dataset(name, games=4, shard_size=2, agent=spec, **options)


def test_a_folder_with_no_fingerprints_resumes_with_a_note(old):
    notes, before = [], saved_games(old / "tournament")
    assert resume_tournament(note=notes.append).matches[0].games == 4
    assert saved_games(old / "tournament")[:2] == before
    assert resume_dataset("by-ppo", "ppo", note=notes.append)["resumed"] == 2
    assert sum("holds no fingerprint of ppo" in note for note in notes) == 2
    assert len(rows_in(old / "by-ppo")) == 4
    assert "fingerprints" not in json.loads((old / "by-ppo" / "manifest.json").read_text())
    assert resume_dataset("by-table", "weights:table.txt")["resumed"] == 2


def test_what_version_1_did_record_is_still_checked(old):
    (old / "table.txt").write_text("2 1 1 1 1 1 1 1\n" * 8)
    results = resume_tournament()
    assert (results.settings["changed"], results.matches[0].games) == ("an agent's file", 2)
    with pytest.raises(InputError, match="an agent's file changed"):
        resume_dataset("by-table", "weights:table.txt")


def test_folders_of_version_2_resume(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "agents-v2", tmp_path / "new"))
    notes = []
    assert resume_tournament(note=notes.append).matches[0].games == 4
    assert resume_dataset("by-table", "weights:table.txt", note=notes.append)["resumed"] == 2
    assert notes == ["Resuming after 2 games."] * 2


def test_a_parameter_that_an_older_release_lacked_counts_as_its_default(tmp_path):
    later = dataclasses.make_dataclass("Settings", [("seed", int, 0), ("sizes", tuple, (8,))])
    kind = FolderFormat("run.json", "othello-test", 1, "Begin again.")
    kind.write(tmp_path, {"parameters": {"seed": 3}})
    assert kind.reopen(tmp_path, {"seed": 3, "sizes": (8,)}, later)
    with pytest.raises(InputError, match=r"sizes was \[8\] and is now \[6\]"):
        kind.reopen(tmp_path, {"seed": 3, "sizes": (6,)}, later)
    (tmp_path / "run.json").write_text('{"format": "oth')
    with pytest.raises(InputError, match="Begin again"):
        kind.reopen(tmp_path, {}, later)


def test_two_weights_files_play_in_one_process(tmp_path):
    positions = [oracle.random_position(seed, 40) for seed in range(20)]
    moves = []
    for number, weights in enumerate((made_weights(), Weights(-made_weights().tables))):
        weights.save(tmp_path / str(number))
        agent = make_agent(f"search:depth=2,weights={tmp_path / str(number)}")
        moves.append([agent.act(position) for position in positions])
        assert np.array_equal(
            moves[-1], estimate_batch(positions, 2, exact_at=0, weights=weights).moves
        )
    assert moves[0] != moves[1]


def test_an_agent_entered_as_an_object_has_its_fingerprint_and_its_label(tmp_path):
    def run(label, agent):
        settings = Tournament({"a": make_agent(agent), label: "random"}, games=1)
        return run_tournament(settings, out=tmp_path).settings["changed"]

    for _ in range(2):
        assert run("b", np.eye(8)) is None
    for other, role in ((np.ones((8, 8)), "table"), ("greedy", "spec")):
        assert f"the {role} of a" in run("b", other)
    with pytest.raises(InputError, match="begun with the agents a, b"):
        run("x", np.eye(8))


class Nth:
    def __init__(self, index):
        self.settings = {"index": np.array([index])}

    def act(self, position):
        return nth(position, self.settings["index"][0])


class InSlots:
    __slots__ = ("index",)

    def __init__(self, index):
        self.index = index

    def act(self, position):
        return nth(position, self.index)


def in_class_attribute(index):
    return type("Player", (), {"index": index, "act": InSlots.act})()


def deep_inside(index):
    held = {index}
    for _ in range(12):
        held = [InSlots(held)]
    return lambda position: held and nth(position, 0)


def in_torch_attribute(index):
    net = pytest.importorskip("torch").nn.Sequential(pytest.importorskip("torch").nn.Flatten())
    net[0]._index = index
    return lambda position: nth(position, net[0]._index)


class End(enum.Enum):
    FIRST, LAST = 0, -1


def in_enum(index):
    held = [End, End.FIRST, End(index)]
    return lambda position: nth(position, held[-1].value)


def beside_a_logger_and_a_web_of_sets(index):
    logging.getLogger(f"another {len(logging.root.manager.loggerDict)}")
    squares = [InSlots(None) for _ in range(64)]
    for square in squares:
        square.index = set(squares)
    members = {"log": logging.getLogger("player"), "squares": squares, "index": index}
    return type("Player", (), {**members, "act": InSlots.act})()


def nth(position, index):
    return position.legal_moves()[index]


@pytest.mark.parametrize(
    "make",
    [
        Nth,
        InSlots,
        in_enum,
        beside_a_logger_and_a_web_of_sets,
        in_class_attribute,
        deep_inside,
        in_torch_attribute,
        lambda index: Nth(index).act,
        lambda index: functools.partial(nth, index=index),
        lambda index: lambda position: nth(position, index),
    ],
)
def test_a_live_player_with_other_values_is_another_player(tmp_path, make):
    def changed(index):
        settings = Tournament({"mine": make(index), "random": "random"}, games=1)
        return run_tournament(settings, out=tmp_path).settings["changed"]

    assert [changed(0), changed(0), changed(-1)] == [None, None, "the state of mine"]


def test_what_a_live_player_changes_by_playing_makes_no_new_version(tmp_path):
    def player(position):
        positions.append(str(position))
        return nth(position, 0)

    def network(observations, masks):
        batches.append(len(masks))
        return masks.astype(float)

    positions, batches = [], []
    settings = Tournament({"player": player, "network": network_agent(network)}, games=1)
    for _ in range(2):
        assert run_tournament(settings, out=tmp_path).settings["changed"] is None
    assert positions
    assert batches
