"""Fuzz one target with atheris: python -m tests.fuzz TARGET --seconds 120

Each distinct fault is printed and its input saved, and the run goes on. The exit status is 1 if
there was any. An input that takes 20 seconds or 2 GB ends the run.
"""

import argparse
import os
import random
import sys
import tempfile
import time
import traceback
import warnings
from functools import partial
from pathlib import Path
from types import FunctionType

import atheris

from tests.fuzz.harness import all_targets, damaged

PACKAGES = ("othello_env", "solvers", "agents")


def instrument():
    """Trace the loaded plain functions. Tracing whole modules would make kernels uncompilable."""
    modules = [each for name, each in sys.modules.items() if name.split(".")[0] in PACKAGES]
    members = [member for module in modules for member in vars(module).values()]
    classes = [each for each in members if isinstance(each, type)]
    members += [member for each in classes for member in vars(each).values()]
    members += [each.__func__ for each in members if isinstance(each, classmethod)]
    for function in {each for each in members if isinstance(each, FunctionType)}:
        if function.__module__.split(".")[0] in PACKAGES:
            atheris.instrument_func(function)


def mutate(seeds, data, max_size, number):
    rng = random.Random(number)
    if rng.random() < 0.5:
        return atheris.Mutate(data, max_size)
    # Most of a grown corpus is refused early, so keep going back to sound input.
    return damaged(rng.choice([data, rng.choice(seeds)]), rng)[:max_size]


def main():
    targets = all_targets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=targets)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir(), "othello-fuzz"))
    options = parser.parse_args()
    target, out = targets[options.target], options.out / options.target
    corpus, scratch = out / "corpus", out / "scratch"
    corpus.mkdir(parents=True, exist_ok=True)
    scratch.mkdir(exist_ok=True)
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed)
        target.check(seed, scratch)  # This also loads the modules and kernels that it needs.
    instrument()
    warnings.simplefilter("error")
    faults, runs, accepted = set(), 0, 0
    began, processor = time.monotonic(), time.process_time()

    def attempt(data):
        nonlocal runs, accepted
        runs += 1
        try:
            accepted += target.accepts(data, scratch)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (fault := (type(error), frame.filename, frame.lineno)) not in faults:
                faults.add(fault)
                saved = out / f"fault-{len(faults)}"
                saved.write_bytes(data)
                print(f"{saved}: {traceback.format_exc()}", flush=True)
        if (seconds := time.monotonic() - began) > options.seconds:
            print(
                f"{options.target}: {runs:,} inputs in {seconds:.0f} s "
                f"({time.process_time() - processor:.0f} s of processor time), "
                f"{accepted:,} accepted, {len(faults)} faults",
                flush=True,
            )
            os._exit(bool(faults))  # libFuzzer never returns, and takes an exception for a crash.

    longest = 8192 + max(map(len, target.seeds))
    flags = ["-timeout=20", "-verbosity=0", f"-max_len={longest}", f"-artifact_prefix={out}/"]
    mutator = partial(mutate, target.seeds)
    atheris.Setup([sys.argv[0], *flags, str(corpus)], attempt, custom_mutator=mutator)
    atheris.Fuzz()


main()
