"""Released names and flags. Entries may be added here, and never changed or removed."""

import importlib
import inspect

import pytest
import typer.main

from othello_cli.main import app
from tests.support import run_python

NAMES = {
    "othello_env": (
        "Game IllegalMoveError InputError InvalidMoveError InvalidPositionError OthelloEnv "
        "OthelloVectorEnv PASS Position Reader Record RunError aec_env board_image board_svg "
        "board_text "
        "inverse_symmetry move_text parse_move read_games sb3_vec_env transform_actions "
        "transform_boards transform_masks transform_observations write_games"
    ),
    "solvers": (
        "Batch BatchSolution GameBatch Phutball Solution SolveInterrupted Verdict Weights "
        "load_dataset load_games make_dataset prove solve solve_batch"
    ),
    "agents": ("Agent OthelloPolicy Results Sprt Tournament grade make_agent run_tournament"),
}

FLAGS = {
    "evaluate": (
        "--games --openings --gauntlet --neighbors --anchor --sprt --adjudicate --move-limit "
        "--out --seed --workers --cluster --json"
    ),
    "agents": ("--json"),
    "grade": ("--on --split --empties --limit --worst --seed --workers --skip-bad --json"),
    "solve": (
        "--algorithm --wld --all-moves --threads --check --empties --timeout --memory --force "
        "--skip-bad --json"
    ),
    "compare": ("--json"),
    "threats": (
        "--goal --depth --order --limit --no-killers --no-zones --full-width --game --max-nodes "
        "--timeout --last --output -o --min-turns --overwrite --skip-bad --json"
    ),
    "analyze": ("--exact --depth --game --workers --skip-bad --json"),
    "dataset": (
        "--positions --empties --per-game --games --plies --solve-at --source --explore "
        "--opening-plies --validation --test --shard-size --verify --sample --seed --workers "
        "--cluster --skip-bad --json"
    ),
    "convert": ("--to --output -o --overwrite --skip-bad"),
    "openings": ("--count --plies --depth --margin --seed"),
    "play": ("--color --from --save --seed"),
    "engine": ("--protocol --seed"),
    "train ppo": (
        "--out --minutes --steps --seed --opponent --network --init --solve-at --regret-at "
        "--regret-weight --device --threads --config --set --json"
    ),
    "train distill": (
        "--out --minutes --steps --seed --dataset --network --init --device --threads --config "
        "--set --json"
    ),
    "train patterns": ("--out --minutes --scale --seed --workers --json"),
}


@pytest.mark.parametrize("package", NAMES)
def test_exports_are_pinned_and_documented(package):
    module = importlib.import_module(package)
    assert sorted(module.__all__) == sorted(NAMES[package].split())
    for name in module.__all__:
        export = getattr(module, name)
        assert not callable(export) or inspect.getdoc(export), name


@pytest.mark.parametrize("path", FLAGS)
def test_flags_are_pinned(path):
    command = typer.main.get_command(app)
    for name in path.split():
        command = command.commands[name]
    offered = {flag for parameter in command.params for flag in parameter.opts if flag[0] == "-"}
    assert offered == set(FLAGS[path].split())


def test_help_loads_no_heavy_library():
    run = run_python("-X", "importtime", "-m", "othello_cli", "--help")
    loaded = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "gymnasium", "pyarrow", "torch"}
