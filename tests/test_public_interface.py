"""Released names, signatures and flags. Entries may be added, and never changed or removed."""

import importlib
import inspect
from dataclasses import fields

import pytest
import typer.main

from agents.kinds import KINDS
from agents.training.config import AlphaZeroConfig, DistillConfig, PpoConfig
from othello_cli.main import app
from othello_env.envs.settings import Settings
from solvers.threats.prover import Prover
from tests.support import ROOT, run_python

PRIVATE = (
    "Agent(",
    "Agent.choose(",
    "Agent.prepare(",
    "Agent.wants_history",
)  # as the class's docstring says
PLAIN = type | str | float | int | tuple | None

NAMES = {
    "othello_env": (
        "Game IllegalMoveError InputError InvalidMoveError InvalidPositionError OthelloEnv "
        "OthelloVectorEnv PASS Position PositionBatch Reader Record RunError aec_env board_image "
        "board_svg "
        "board_text inverse_symmetry move_text parse_move read_games sb3_vec_env "
        "transform_actions transform_boards transform_masks transform_observations write_games "
        "actions_to_tokens tokens_to_actions"
    ),
    "solvers": (
        "Batch BatchSolution GameBatch Phutball Solution SolveInterrupted Verdict Weights "
        "load_dataset load_games make_dataset prove solve solve_batch "
        "BatchEstimate Estimate EstimateInterrupted Review estimate estimate_batch review"
    ),
    "agents": (
        "Agent OthelloFeatures OthelloPolicy Results Sprt Tournament grade make_agent "
        "run_tournament tree_search"
    ),
}

FLAGS = {
    "evaluate": (
        "--games --openings --gauntlet --neighbors --anchor --sprt --adjudicate --move-limit "
        "--out --seed --workers --cluster --json --clock --size"
    ),
    "agents": ("--json"),
    "grade": (
        "--on --split --empties --limit --worst --seed --workers --skip-bad --json --games "
        "--opponent --opening-plies --size --depth --exact --by-empties"
    ),
    "solve": (
        "--algorithm --wld --all-moves --threads --check --empties --timeout --memory --force "
        "--skip-bad --json --no-book --size"
    ),
    "compare": ("--json --size"),
    "threats": (
        "--goal --depth --order --limit --no-killers --no-zones --full-width --game --max-nodes "
        "--timeout --last --output -o --min-turns --overwrite --skip-bad --json --size"
    ),
    "analyze": (
        "--exact --depth --game --workers --skip-bad --json --time --nodes --threads --last "
        "--size --output -o --overwrite"
    ),
    "dataset": (
        "--positions --empties --per-game --games --plies --solve-at --source --explore "
        "--opening-plies --validation --test --shard-size --verify --sample --seed --workers "
        "--cluster --skip-bad --json --size --depth --exact --tokens"
    ),
    "convert": ("--to --output -o --overwrite --split --skip-bad --size"),
    "openings": ("--count --plies --depth --margin --seed --size"),
    "play": ("--color --from --save --seed --size"),
    "engine": ("--protocol --seed --size"),
    "train ppo": (
        "--out --minutes --steps --seed --opponent --network --init --solve-at --regret-at "
        "--regret-weight --device --threads --config --set --json --size"
    ),
    "train distill": (
        "--out --minutes --steps --seed --dataset --network --init --device --threads --config "
        "--set --json --size"
    ),
    "train patterns": ("--out --minutes --scale --seed --workers --cluster --json --size"),
    "suite": ("--positions --size --depth --exact --seed --workers --json"),
    "book": ("--workers --cluster --json"),
    "serve": ("--port --no-browser --size --threads --time-limit --seed --json"),
    "train alphazero": (
        "--out --minutes --steps --seed --size --simulations --exact --solve-at --network --init "
        "--device --threads --workers --cluster --config --set --json"
    ),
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


def outline(name, function):
    """A signature without its annotations, and with only its plain defaults spelt out."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.default if isinstance(each.default, PLAIN) else "...",
        )
        for each in signature.parameters.values()
        if each.name != "self"
    ]
    return f"{name}{signature.replace(parameters=parameters, return_annotation=signature.empty)}"


def signatures():
    for package, names in NAMES.items():
        for name in names.split():
            export = getattr(importlib.import_module(package), name)
            if isinstance(export, type) and issubclass(export, BaseException):
                yield f"{name} < {export.__base__.__name__}"
            elif callable(export):
                yield outline(name, export)
            for member in vars(export) if isinstance(export, type) else ():
                if isinstance(attribute := getattr(export, member), property) and member[0] != "_":
                    yield f"{name}.{member}"
                elif inspect.isroutine(attribute) and member[0] != "_":
                    yield outline(f"{name}.{member}", attribute)
    # What keyword arguments, `--set` and agent specs accept.
    yield outline("env arguments", Settings)
    yield outline("prove options", Prover)
    for config in (PpoConfig, DistillConfig, AlphaZeroConfig):
        yield f"train {config.METHOD}: {' '.join(each.name for each in fields(config))}"
    for name, kind in KINDS.items():
        yield f"agent {name}: {' '.join(kind.options)}".strip()


def test_signatures_and_settings_are_pinned():
    pytest.importorskip("sb3_contrib")
    pinned = (ROOT / "tests" / "public_signatures.txt").read_text(encoding="utf-8")
    assert (
        sorted(line for line in signatures() if not line.startswith(PRIVATE)) == pinned.splitlines()
    )
