"""`othello train`: a policy by PPO, distillation or AlphaZero, or the search's patterns."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from othello_cli.options import Cluster, Json, Workers
from othello_cli.output import long_run, print_json, print_table, progress_bar, warn
from othello_cli.settings import given_settings, with_settings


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


def _train_network(
    context: typer.Context,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The run's folder; resumed if begun.  [default: runs/METHOD-SEED]"
        ),
    ] = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Take the settings chosen in a run's config.json."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A setting as JSON or text. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    import agents
    from agents.training.settings import METHODS
    from othello_env.errors import require_choice

    method = str(context.command.name)
    settings = dict(map(_assignment, assignments or [])) | given_settings(context)
    for name in settings:  # `--set out=x` must not reach an argument of `train`
        require_choice("setting", name, METHODS[method].__struct_fields__)
    with long_run(json=as_json), progress_bar(method, 1.0) as update:
        summary = agents.train(method, out, config=config, progress=update, note=warn, **settings)
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)


train.command(
    "ppo",
    cls=with_settings("agents.training.settings:PpoSettings", opponents="--opponent"),
    help="MaskablePPO by self-play against its own snapshots.\n\nA step is one of its moves.",
)(_train_network)
train.command(
    "distill",
    cls=with_settings("agents.training.settings:DistillSettings", datasets="--dataset"),
    help="Learn from exact scores and a search's estimates.\n\nA step is a position shown.",
)(_train_network)
train.command(
    "alphazero",
    cls=with_settings("agents.training.settings:AlphaZeroSettings"),
    help="Self-play with tree search and a replay buffer.\n\nA step is a new position. "
    "Many defaults differ on 8x8 from nothing, which means without --init.",
)(_train_network)


@train.command(cls=with_settings("solvers.evaluator.fitting.run:PatternSettings"))
def patterns(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The run's folder.")] = Path("runs/patterns"),
    workers: Workers = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Learn the pattern evaluator from self-play and the solver."""
    from othello_env._runtime.settings import checked_settings
    from solvers.evaluator.fitting.folder import LATEST
    from solvers.evaluator.fitting.run import PatternSettings, train_patterns

    settings = PatternSettings(**checked_settings(PatternSettings, given_settings(context)))
    flags = f"--size {settings.size} --scale {settings.scale:g} --seed {settings.seed}"
    with long_run(out), progress_bar("Training", 1.0) as update:
        record = train_patterns(
            out,
            settings,
            workers=workers,
            cluster=cluster,
            command=f"othello train patterns {flags}",
            progress=update,
            note=warn,
        )
    done, planned, weights = record["rounds"], record.pop("planned"), out / LATEST
    if as_json:
        print_json({"weights": str(weights), "finished": len(done) == planned, **record})
        return
    print("Held-out error in discs (root mean square), by empties:")
    rows = [
        [report["round"], *(f"{error:.2f}" for error in report["held_out_rmse"].values())]
        for report in done
    ]
    print_table(["Round", *done[0]["held_out_rmse"]], rows, text_columns=0)
    print(f"{len(done)} of {planned} rounds, {record['cpu_seconds']:.0f} processor seconds.")
    use = "set OTHELLO_WEIGHTS" if settings.size == 8 else "play search:weights"
    print(f"To use the weights, {use}={weights}")


def _assignment(text: str) -> tuple[str, Any]:
    from othello_env.errors import InputError, excerpt

    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"--set takes NAME=VALUE, not {excerpt(text)}")
    try:
        return name.replace("-", "_"), json.loads(value)
    except (ValueError, RecursionError):
        return name.replace("-", "_"), value


def _print_summary(summary: dict[str, Any]) -> None:
    seconds, folder = summary["seconds"] + summary.get("label_seconds", 0), summary["folder"]
    print(f"Trained: {summary['network']}, {summary['steps']:,} steps in {seconds:,.0f} s.\n")
    scores = [(spec, f"{score:.1%}") for spec, score in summary["scores"].items()]
    print_table(["Opponent", f"Score in {summary['games']:,} games"], scores)
    graded = "in endgames" if summary["size"] == 8 else "over the whole game"
    print(
        f"\nAgainst the solver, {graded}: {summary['discs_lost']:.2f} discs lost per move, "
        f"{summary['optimal_rate']:.0%} of moves optimal.\n"
    )
    stages = [
        (
            stage if row["exact"] else f"{stage} (estimated)",
            f"{row['discs_lost']:.2f}",
            f"{row['thrown_rate']:.1%}",
            f"{row['value_error']:.2f}",
        )
        for stage, row in summary["by_stage"].items()
    ]
    print_table(["Stage", "Discs lost", "Thrown", "Value error"], stages)
    print(f"\nThe logs and curve.png are in {folder}. It plays as model:{folder}")
