"""`othello train patterns`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from othello_cli import options
from othello_cli.output import long_run, print_json, progress_bar


def patterns(
    out: Annotated[Path, typer.Option(help="The run's folder.")] = Path("runs/patterns"),
    minutes: Annotated[
        float | None, typer.Option(min=0, help="Pause after so long; the same command goes on.")
    ] = None,
    scale: Annotated[
        float, typer.Option(min=0.01, max=100, help="Multiplies the games of every round.")
    ] = 1.0,
    size: Annotated[int, typer.Option(metavar="N", help="The board's size: 6 or 8.")] = 8,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    json: options.Json = False,
) -> None:
    """Learn the pattern evaluator from self-play and the solver."""
    from othello_env.errors import InputError
    from othello_env.game.squares import require_size
    from solvers.evaluator.fitting.run import ROUNDS, ROUNDS_OF_SIX, train_patterns

    if require_size(size) == 4:
        raise InputError("4x4 is solved at once and has no evaluator; --size must be 6 or 8")
    plan = ROUNDS if size == 8 else ROUNDS_OF_SIX
    rounds = [dataclasses.replace(each, games=round(each.games * scale)) for each in plan]
    with long_run(out), progress_bar("Training", 1.0) as update:
        record = train_patterns(
            out,
            rounds,
            seed=seed,
            size=size,
            minutes=minutes,
            workers=workers,
            cluster=cluster,
            command=f"othello train patterns --size {size} --scale {scale:g} --seed {seed}",
            progress=update,
        )
    planned = len(record["parameters"]["rounds"])
    done, weights = record["rounds"], out / "weights.safetensors"
    if json:
        finished = len(done) == planned
        summary = {"weights": str(weights), "finished": finished, "rounds": done}
        print_json({**summary, "cpu_seconds": record["cpu_seconds"]})
        return
    print("Held-out error in discs (root mean square), by empties:")
    print("round " + "".join(f"{empties:>7}" for empties in done[0]["held_out_rmse"]))
    for report in done:
        errors = "".join(f"{error:7.2f}" for error in report["held_out_rmse"].values())
        print(f"{report['round']:>5} {errors}")
    print(f"{len(done)} of {planned} rounds, {record['cpu_seconds']:.0f} processor seconds.")
    use = f"set OTHELLO_WEIGHTS={weights}" if size == 8 else f"play search:weights={weights}"
    print(f"To use the weights, {use}")
