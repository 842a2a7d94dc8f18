"""`othello train`: a policy by PPO, distillation or AlphaZero, or the search's patterns."""

import importlib.util
import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from othello_cli.options import Cluster, Json, Workers
from othello_cli.output import long_run, print_json, progress_bar, warn
from othello_cli.train_patterns import patterns

_EXTRA = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib")


class _PpoByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help")):
            args = ["ppo", *args]
        return super().parse_args(ctx, args)


train = typer.Typer(
    cls=_PpoByDefault,
    help="Train a policy, or the search's patterns. With no command, ppo is meant.",
    rich_markup_mode=None,
)


Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="The run's folder; resumed if begun.  [default: runs/METHOD-SEED]"
    ),
]
Minutes = Annotated[float | None, typer.Option(help="Learn for this long in all.")]
Steps = Annotated[int | None, typer.Option(help="Learn for this many steps in all.")]
Seed = Annotated[int | None, typer.Option(help="Seed of everything random.  [default: 0]")]
Size = Annotated[
    int | None, typer.Option(metavar="N", help="The board's size: 4, 6 or 8.  [default: 8]")
]
Network = Annotated[
    str | None,
    typer.Option(metavar="mlp|ntuple|cnn|graph", help="[default: ntuple for alphazero, else mlp]"),
]
Init = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="Start from a run's folder, or a shipped network."),
]
Device = Annotated[str | None, typer.Option(help="A torch device.  [default: a GPU if any]")]
Threads = Annotated[int | None, typer.Option(help="[default: every core for the cnn, else 1]")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Take the settings of a run's config.json.")
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any setting of config.json. Repeatable."),
]


@train.command()
def ppo(
    out: Out = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = None,
    size: Size = None,
    opponent: Annotated[
        list[str] | None,
        typer.Option(metavar="AGENT", help="An agent, or self. Repeat for a mix.  [default: self]"),
    ] = None,
    network: Network = None,
    init: Init = None,
    solve_at: Annotated[
        int | None, typer.Option(help="End games with the exact result at this many empties.")
    ] = None,
    regret_at: Annotated[
        int | None, typer.Option(help="Solve every move made with this many empties or fewer.")
    ] = None,
    regret_weight: Annotated[
        float | None, typer.Option(help="Weight of the penalty for discs thrown away.")
    ] = None,
    device: Device = None,
    threads: Threads = None,
    config: Config = None,
    assignments: Set = None,
    as_json: Json = False,
) -> None:
    """MaskablePPO by self-play against a pool of its own past snapshots."""
    shared = {"minutes": minutes, "steps": steps, "seed": seed, "network": network, "init": init}
    solver = {"solve_at": solve_at, "regret_at": regret_at, "regret_weight": regret_weight}
    given = (
        shared
        | solver
        | {"opponents": opponent, "size": size, "device": device, "threads": threads}
    )
    _run("ppo", out, config, assignments, given, as_json)


@train.command()
def distill(
    out: Out = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = None,
    size: Size = None,
    dataset: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="Also learn from this dataset. Repeatable."),
    ] = None,
    network: Network = None,
    init: Init = None,
    device: Device = None,
    threads: Threads = None,
    config: Config = None,
    assignments: Set = None,
    as_json: Json = False,
) -> None:
    """Learn policy and value from the solver's scores and the search's estimates."""
    shared = {"minutes": minutes, "steps": steps, "seed": seed, "network": network, "init": init}
    given = shared | {"datasets": dataset, "size": size, "device": device, "threads": threads}
    _run("distill", out, config, assignments, given, as_json)


@train.command()
def alphazero(
    out: Out = None,
    minutes: Minutes = None,
    steps: Steps = None,
    seed: Seed = None,
    size: Size = None,
    simulations: Annotated[
        int | None,
        typer.Option(help="Of the search for each move.  [default: 12; 4 on 8x8 from nothing]"),
    ] = None,
    exact: Annotated[
        int | None, typer.Option(help="Solve the search's leaves with this many empties or fewer.")
    ] = None,
    solve_at: Annotated[
        int | None, typer.Option(help="Learn from exact scores with this many empties or fewer.")
    ] = None,
    network: Network = None,
    init: Init = None,
    device: Device = None,
    threads: Threads = None,
    workers: Workers = None,
    cluster: Cluster = None,
    config: Config = None,
    assignments: Set = None,
    as_json: Json = False,
) -> None:
    """Self-play with tree search and a replay buffer."""
    shared = {"minutes": minutes, "steps": steps, "seed": seed, "network": network, "init": init}
    search = {"size": size, "simulations": simulations, "exact": exact, "solve_at": solve_at}
    machines = {"device": device, "threads": threads, "workers": workers, "cluster": cluster}
    _run("alphazero", out, config, assignments, shared | search | machines, as_json)


train.command()(patterns)


def _run(
    method: str,
    out: Path | None,
    file: Path | None,
    assignments: list[str] | None,
    given: dict[str, Any],
    as_json: bool,
) -> None:
    from agents.training.config import CONFIGS
    from othello_env._runtime.release import install_command
    from othello_env.errors import InputError

    config = CONFIGS[method].from_settings(_settings(method, file, assignments or [], given))
    if missing := [name for name in _EXTRA if importlib.util.find_spec(name) is None]:
        raise InputError(
            f"training needs the train extra ({missing[0]} is missing): {install_command('train')}"
        )
    from agents.training.run import train as run

    with long_run(json=as_json), progress_bar(method, 1.0) as update:
        board = "" if config.size == 8 else f"-{config.size}x{config.size}"
        folder = out or Path("runs", f"{method}{board}-{config.seed}")
        summary = run(config, folder, progress=update, note=warn)
    if as_json:
        print_json(summary)
    else:
        _print(summary)


def _settings(
    method: str, file: Path | None, assignments: list[str], given: dict[str, Any]
) -> dict[str, Any]:
    """The file's settings, overridden by `--set`, overridden by the named options."""
    from agents.training.config import read_config
    from othello_env.errors import InputError, excerpt

    stored_method, stored = read_config(file) if file else (method, {})
    if stored_method != method:
        raise InputError(f"{file} holds the settings of {excerpt(stored_method)}, not of {method}")
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {excerpt(assignment)}")
        try:
            settings[name.replace("-", "_")] = json.loads(text)
        except (ValueError, RecursionError):
            settings[name.replace("-", "_")] = text
    settings |= {name: value for name, value in given.items() if value is not None}
    if settings.keys() & {"steps", "minutes"}:  # a new length replaces the file's
        stored |= {"steps": None, "minutes": None}
    if "cluster" in stored:  # where another run worked is no part of its recipe
        stored |= {"workers": None, "cluster": None}
    return stored | settings


def _print(summary: dict[str, Any]) -> None:
    seconds = summary["seconds"] + summary.get("label_seconds", 0)
    print(f"Trained: {summary['network']}, {summary['steps']:,} steps in {seconds:,.0f} s.")
    print(f"Score in {summary['games']:,} games from balanced openings, against")
    folder, width = summary["folder"], max(map(len, summary["scores"]))
    for spec, score in summary["scores"].items():
        print(f"  {spec:<{width}}  {score:6.1%}")
    print(
        f"Against the solver, {'in endgames' if summary['size'] == 8 else 'over the whole game'}: "
        f"{summary['discs_lost']:.2f} discs lost a move, "
        f"{summary['optimal_rate']:.0%} of moves optimal."
    )
    print("By stage of the game:")
    for stage, row in summary["by_stage"].items():
        print(
            f"  {stage:<8} {row['discs_lost']:5.2f} discs lost, {row['thrown_rate']:5.1%} thrown, "
            f"value off by {row['value_error']:.2f}{'' if row['exact'] else ' (estimated)'}"
        )
    print(f"The logs and curve.png are in {folder}. It plays as model:{folder}")
