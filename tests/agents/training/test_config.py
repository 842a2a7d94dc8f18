import json
import math
import shutil
import sys

import pytest

from agents import train
from agents.training.settings import METHODS, AlphaZeroSettings
from othello_env import InputError
from othello_env._runtime.settings import checked_settings
from tests.agents.training.tiny import SAMPLES, assignments, config


@pytest.fixture
def settings_of(monkeypatch, tmp_path):
    """The settings with which a run would begin. Nothing is learned."""

    def begin(settings, run):
        with run.open():
            return config(run.folder)["settings"]

    for method in METHODS:
        monkeypatch.setattr(f"agents.training.{method}.train_{method}", begin)
    return lambda method, name, **settings: train(method, tmp_path / name, ladder=[], **settings)


def as_released(folder):
    """Make a run's config what the last release wrote, which does not say what was chosen."""
    document = config(folder) | {"version": 2}
    del document["chosen"]
    (folder / "config.json").write_text(json.dumps(document))


@pytest.mark.parametrize("method", METHODS)
def test_help_explains_every_setting(othello, method):
    text = " ".join(othello("train", method, "--help").out.split())
    renamed = {"opponents": "opponent", "datasets": "dataset"}
    for name in METHODS[method].__struct_fields__:
        assert f" --{renamed.get(name, name).replace('_', '-')} " in text
    assert "--seed N Seed of everything random. [default: 0; at least 0]" in text


def test_the_defaults_follow_the_board_and_the_start_and_yield_to_a_choice():
    def found(**chosen):
        settings = AlphaZeroSettings.from_chosen(chosen)
        return settings.simulations, settings.trace, settings.learning_rate, settings.steps

    assert found(size=8) == (4, 0.7, 0.03, 2_000_000)
    assert found(size=6, minutes=2) == (12, 0.9, 0.05, None)
    assert found(size=8, init="alphazero", minutes=2, steps=5) == (12, 0.7, 0.01, 5)
    assert found(simulations=9, trace=0.0, learning_rate=0.1) == (9, 0.0, 0.1, 2_000_000)


@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(
    ("method", "first", "change", "expected"),
    [
        ("ppo", {"envs": 64}, {"init": "ppo"}, {"learning_rate": 0.01, "envs": 64}),
        ("ppo", {"learning_rate": 0.2}, {"init": "ppo"}, {"learning_rate": 0.2}),
        ("ppo", {"init": "ppo"}, {"init": None}, {"learning_rate": 0.05, "init": None}),
        ("ppo", {}, {"size": 4}, {"opening_plies": 2}),
        ("ppo", {"steps": 9}, {"minutes": 2}, {"steps": None, "minutes": 2}),
        ("distill", {"steps": 40_000}, {"steps": 80_000}, {"teacher_games": 200}),
        ("alphazero", {"size": 4}, {"size": 6}, {"exact": 8, "solve_at": 10}),
        ("alphazero", {"exact": 3}, {"size": 6}, {"exact": 3, "simulations": 12}),
        ("alphazero", {}, {"value": "outcome"}, {"value_weight": 2, "regret_weight": 1}),
        ("alphazero", {"workers": 3}, {}, {"workers": None}),
    ],
)
def test_a_config_hands_on_what_was_chosen_and_no_default(
    settings_of, tmp_path, is_old, method, first, change, expected
):
    settings_of(method, "first", **first)
    if is_old:
        as_released(tmp_path / "first")
    second = settings_of(method, "second", config=tmp_path / "first" / "config.json", **change)
    assert {name: second[name] for name in expected} == expected


def test_a_choice_stays_a_choice_though_it_equals_the_default(settings_of, tmp_path):
    settings_of("ppo", "first", learning_rate=0.05)
    settings_of("ppo", "second", config=tmp_path / "first" / "config.json")
    third = settings_of("ppo", "third", config=tmp_path / "second" / "config.json", init="ppo")
    assert third["learning_rate"] == 0.05


def test_a_run_keeps_the_defaults_that_it_was_begun_with(settings_of, monkeypatch):
    settings_of("alphazero", "run")
    monkeypatch.setattr(AlphaZeroSettings, "suited_defaults", lambda _: {"simulations": 99})
    assert settings_of("alphazero", "run")["simulations"] == 4
    assert settings_of("alphazero", "new")["simulations"] == 99


def test_a_run_that_inherited_a_default_from_an_old_config_resumes(settings_of, tmp_path):
    settings_of("ppo", "first")
    settings_of("ppo", "second", init="ppo", learning_rate=0.05)
    as_released(tmp_path / "first"), as_released(tmp_path / "second")
    command = {"config": tmp_path / "first" / "config.json", "init": "ppo"}
    for _ in range(2):
        assert settings_of("ppo", "second", **command)["learning_rate"] == 0.05


def test_a_choice_that_is_changed_or_left_out_makes_another_run(settings_of):
    settings_of("ppo", "run", solve_at=3)
    for change in ({}, {"solve_at": 4}):
        with pytest.raises(InputError, match="solve_at was 3"):
            settings_of("ppo", "run", **change)
    with pytest.raises(InputError, match="settings of 'ppo', not of distill"):
        settings_of("distill", "run")


def test_a_flag_overrides_set_which_overrides_the_config(othello, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAMPLES / "training-run" / "config.json", "old.json")
    given = assignments({"size": 4, "solve-at": 1, "seed": 1, "steps": 1})
    assert othello("train", "--config=old.json", *given, "--seed=2", "--no-features").status == 0
    stored = config(tmp_path / "runs" / "ppo-4x4-2")["settings"]
    assert [stored[name] for name in ("envs", "solve_at", "features")] == [16, 1, False]


def test_without_the_extra_the_message_says_what_to_install(othello, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    result = othello("train", "--out", tmp_path / "run")
    assert result.status == 2
    assert "pip install" in result.err
    assert '"sb3-contrib>=' in result.err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--opponent=evaluaton1", "Did you mean 'evaluation1'"),
        ("--opponent=model:absent", "no such file"),
        ("--set=epoch=2", "Did you mean 'epochs'"),
        ("--set=out=x", "unknown setting 'out'"),
        ("--set=epochs", "NAME=VALUE"),
        ("--width=12", "multiple of 8"),
        ("--network=graph --no-features", "choose mlp or cnn"),
        ("--minutes=0", "minutes must be a number"),
        ("--regret-weight=1", "without regret_at"),
        ("--size=4 --opening-plies=12", "from 0 to 11"),
        ("--device=abacus", "try cpu"),
        ("--init=absent", "no such file"),
        ("--init=ppo --network=cnn", "is a mlp of width 256"),
        ("distill --dataset=absent", "absent"),
        ("distill --teacher-games=0", "nothing to learn from"),
        ("distill --size=6 --dataset=dataset-positions", "8x8, but this run is for 6x6"),
        ("distill --config=training-run/config.json", "settings of 'ppo'"),
        ("alphazero --size=5", "size must be 4, 6 or 8"),
        ("alphazero --size=6 --init=ppo", "ppo is for 8x8, but the run is for 6x6"),
        ("alphazero --size=4 --init=alphazero", "not for 4x4"),
        ("alphazero --size=6 --ladder=ppo", "ppo plays on 8x8, but the board is 6x6"),
        ("alphazero --size=4 --opening-plies=12", "from 0 to 11"),
        ("alphazero --simulations=0", "simulations must be"),
        ("alphazero --value=discs", "Choose from: margin, outcome"),
        ("alphazero --set=search=uct", "Did you mean 'puct'"),
        ("alphazero --simulations=10000 --shard-games=4000", "simulations"),
        ("alphazero --workers=1 --cluster=nowhere", "not both"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(
    othello, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(SAMPLES)
    result = othello("train", *command.split(), "--set=ladder=[]", "--out", tmp_path / "run")
    assert (result.status, (tmp_path / "run").exists()) == (2, False)
    assert message in result.err


@pytest.mark.parametrize("value", [None, True, -1, 10**30, 0.5, math.nan, "x", ["x"], [1], {}])
def test_any_setting_is_refused_or_survives_json(value):
    for struct in METHODS.values():
        for name in struct.__struct_fields__:
            try:
                settings = struct.from_chosen(checked_settings(struct, {name: value}))
            except InputError:
                continue
            stored = json.loads(json.dumps(getattr(settings, name), allow_nan=False))
            assert checked_settings(struct, {name: stored}) == {name: getattr(settings, name)}
