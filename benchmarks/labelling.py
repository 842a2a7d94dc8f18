"""What `othello dataset` costs beyond the solver, and how it scales.

    python benchmarks/labelling.py share          the solver's share, and one worker against two
    python benchmarks/labelling.py scale          time and memory at 1 and 10 million positions
    python benchmarks/labelling.py estimates      the cost of a row at each depth of search
    python benchmarks/labelling.py loading        open_dataset's memory and rate, and tokens in bulk

The command is timed as a whole process, start-up included. Memory is measured on Unix alone.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from solvers import load_dataset, make_dataset, open_dataset

# The command with a clock round the solver. Timing the solver in another run would let the
# machine's drift pass for overhead.
TIMED_COMMAND = """
import atexit, time
from othello_cli.main import main
from solvers.endgame import batch

solve_batch, spent = batch.solve_batch, []

def timed(*arguments, **options):
    began = time.perf_counter()
    solution = solve_batch(*arguments, **options)
    spent.append(time.perf_counter() - began)
    return solution

batch.solve_batch = timed
atexit.register(lambda: print(sum(spent)))
main()
"""


class Cost(NamedTuple):
    seconds: float
    solver_seconds: float
    cpu_seconds: float
    megabytes: float


def run_command(folder: Path, positions: int, empties: str, workers: int) -> Cost:
    options = f"--positions {positions} --empties {empties} --workers {workers}".split()
    command = [sys.executable, "-c", TIMED_COMMAND, "dataset", folder, *options]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        if hasattr(os, "wait4"):
            _, status, usage = os.wait4(process.pid, 0)
            cpu_seconds = usage.ru_utime + usage.ru_stime
            megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        else:
            status, cpu_seconds, megabytes = process.wait(), float("nan"), float("nan")
    if status:
        sys.exit("the command failed")
    return Cost(time.perf_counter() - began, float(output.split()[-1]), cpu_seconds, megabytes)


def share(scratch: Path, positions: int, empties: str) -> None:
    one, two = (run_command(scratch / str(n), positions, empties, n) for n in (1, 2))
    alone = one.solver_seconds
    print(f"in solve_batch    {alone:6.1f} s  {1e3 * alone / positions:.2f} ms a position")
    print(f"one worker        {one.seconds:6.1f} s  {alone / one.seconds:.1%} is the solver's")
    print(f"two workers       {two.seconds:6.1f} s  {one.seconds / two.seconds:.2f} times one")
    print(f"peak memory       {max(one.megabytes, two.megabytes):6.0f} MB")


def scale(scratch: Path, sizes: list[int], empties: str) -> None:
    # All runs come first: a child's peak memory starts from its parent's, which loading raises.
    costs = [run_command(scratch / str(size), size, empties, 2) for size in sizes]
    print("  positions   wall s    CPU s  CPU us/row  peak MB  disk B/row  loader rows/CPU s")
    for size, cost in zip(sizes, costs, strict=True):
        folder = scratch / str(size)
        disk = sum(file.stat().st_size for file in folder.rglob("*.parquet"))
        next(load_dataset(folder, augment=True))  # loads the kernels
        began = time.process_time()
        batches = load_dataset(folder, shuffle=True, augment=True)
        loading = sum(len(batch.scores) for batch in batches) / (time.process_time() - began)
        print(
            f"{size:11,}{cost.seconds:9.1f}{cost.cpu_seconds:9.1f}"
            f"{1e6 * cost.cpu_seconds / size:12.1f}{cost.megabytes:9.0f}{disk / size:12.1f}"
            f"{loading:19,.0f}"
        )


def estimates(scratch: Path, depths: list[int]) -> None:
    """In this process, on one worker, at 30-50 empties."""
    make_dataset(scratch / "loaded", positions=10, empties=(30, 50), depth=2)
    print("depth  positions  CPU ms/row  disk B/row")
    for depth in depths:
        folder, count = scratch / str(depth), int(200_000 / 1.7**depth)
        began = time.process_time()
        make_dataset(folder, positions=count, empties=(30, 50), depth=depth, workers=1)
        cost = 1e3 * (time.process_time() - began) / count
        disk = sum(file.stat().st_size for file in folder.rglob("*.parquet"))
        print(f"{depth:5}{count:11,}{cost:12.2f}{disk / count:12.0f}")


def loading(scratch: Path, rows: int) -> None:
    """In this process: shuffled batches of 256, by a plain DataLoader and by a BatchSampler."""
    from torch.utils.data import BatchSampler, DataLoader, RandomSampler

    make_dataset(scratch / "positions", positions=rows, empties=(1, 3))
    make_dataset(scratch / "tokens", games=rows, opening_plies=60)
    np.save(scratch / "tokens.npy", open_dataset(scratch / "tokens", "all")[:]["tokens"])
    began = time.process_time()
    make_dataset(scratch / "plies", games="all", files=scratch / "tokens.npy", plies=True)
    print(f"from an .npy to plies: {rows / (time.process_time() - began):,.0f} games/CPU s")
    print("dataset    held B/row  decoded B/row  opening s  plain rows/CPU s  batched rows/CPU s")
    for name in ("positions", "tokens", "plies"):
        began = time.process_time()
        data = open_dataset(scratch / name, "all")
        opening, decoded = time.process_time() - began, sum(a.nbytes for a in data[0].values())
        sample, rates = RandomSampler(data, num_samples=min(rows, 30_000)), []
        batches = BatchSampler(sample, 256, drop_last=False)
        for loader in (
            DataLoader(data, 256, sampler=sample),
            DataLoader(data, None, sampler=batches),
        ):
            began = time.process_time()
            rates.append(sum(len(each["games"]) for each in loader) / (time.process_time() - began))
        print(
            f"{name:9}{data._rows.itemsize:12}{decoded:15,}{opening:11.2f}"
            f"{rates[0]:18,.0f}{rates[1]:20,.0f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parts = parser.add_subparsers(dest="part", required=True)
    part = parts.add_parser("share")
    part.add_argument("--positions", type=int, default=30_000)
    part.add_argument("--empties", default="10-14")
    part = parts.add_parser("scale")
    part.add_argument("--positions", type=int, nargs="+", default=[10**6, 10**7])
    part.add_argument("--empties", default="3-5")
    parts.add_parser("estimates").add_argument("--depths", type=int, nargs="+", default=[2, 6, 10])
    parts.add_parser("loading").add_argument("--rows", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.part == "estimates":
            estimates(Path(scratch), arguments.depths)
            return
        if arguments.part == "loading":
            loading(Path(scratch), arguments.rows)
            return
        run_command(Path(scratch) / "warm-up", 10, arguments.empties, 1)  # compiles the kernels
        measure = share if arguments.part == "share" else scale
        measure(Path(scratch), arguments.positions, arguments.empties)


if __name__ == "__main__":
    main()
