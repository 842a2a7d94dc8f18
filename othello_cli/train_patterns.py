"""`othello train patterns`."""

from pathlib import Path
from typing import Annotated

import typer

from othello_cli import options
from othello_cli.output import long_run, print_json, print_table, progress_bar, warn
from othello_cli.settings import given_settings, with_settings

PATTERNS_COMMAND = with_settings("solvers.evaluator.fitting.run:PatternSettings")


def patterns(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The run's folder.")] = Path("runs/patterns"),
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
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
    if json:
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
