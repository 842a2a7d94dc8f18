"""The `othello` command: its subcommands, and how errors become exit statuses."""

import atexit
import errno
import functools
import gc
import re
import sys
import threading
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from othello_cli.commands import (
    agents,
    analyze,
    book,
    compare,
    convert,
    dataset,
    engine,
    evaluate,
    exploit,
    grade,
    openings,
    play,
    serve,
    solve,
    suite,
    threats,
    train,
)
from othello_cli.output import announce_warnings, command_streams, warn

_JOBS = {
    "Play and analyse": ("play", "serve", "solve", "analyze", "book"),
    "Measure agents": ("grade", "exploit", "evaluate", "agents"),
    "Train and make data": ("train", "dataset", "convert"),
    "For engine authors": ("engine", "threats", "compare", "openings", "suite"),
}


class _CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, names in _JOBS.items():
            summaries = [(self.commands[name].help or "").partition("\n")[0] for name in names]
            with formatter.section(job):
                formatter.write_dl(
                    [(name.ljust(8), text) for name, text in zip(names, summaries, strict=True)]
                )


app = typer.Typer(
    cls=_CommandsByJob,
    help="Othello: play, solve positions exactly, and train and measure agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    evaluate.evaluate,
    agents.agents,
    grade.grade,
    exploit.exploit,
    suite.suite,
    solve.solve,
    compare.compare,
    threats.threats,
    analyze.analyze,
    convert.convert,
    openings.openings,
    play.play,
    serve.serve,
    engine.engine,
):
    app.command()(_command)
app.command(cls=dataset.COMMAND)(dataset.dataset)
app.add_typer(train.train, name="train")
app.add_typer(book.book, name="book")


def _print_version(asked: bool) -> None:
    if asked:
        from othello_env._runtime.release import NAME, version

        print(NAME, version())
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    # Collecting numba's objects, above all at exit, is a third of a short command. These commands
    # run no user's code, whose cycles might hold much memory or unflushed files.
    is_whole_process = context.obj
    if is_whole_process and context.invoked_subcommand in ("solve", "analyze", "convert"):
        gc.set_threshold(400_000)
        atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command and exit: 0, 1 for a failed run, 2 for bad input, 130 on Ctrl-C."""
    is_whole_process = arguments is None
    if arguments is None:
        arguments = sys.argv[1:]
        gc.set_threshold(50_000)  # Importing numba makes many objects and no garbage.
    _hush_full_disks_in_threads()
    announce_warnings()
    try:
        with command_streams(is_whole_process):
            shielded = [_shield(argument) for argument in arguments]
            app(args=shielded, prog_name="othello", obj=is_whole_process)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        sys.exit(_report(error))


@functools.cache
def _hush_full_disks_in_threads() -> None:
    """TensorBoard's writer thread prints a traceback, and then hands its error to ours anyway."""
    usual = threading.excepthook

    def hook(failure: threading.ExceptHookArgs) -> None:
        from othello_env._runtime.files import is_full_disk

        if not is_full_disk(failure.exc_value):
            usual(failure)

    threading.excepthook = hook


def _reader_has_gone(error: OSError) -> bool:
    """Whether a reader such as `head` has had enough, which Windows calls an invalid argument."""
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or on_windows


def _shield(argument: str) -> str:
    """Keep position text that starts with an empty square from being read as an option."""
    return f" {argument}" if re.match(r"-[-._*XOBW/\s]{8}", argument, re.IGNORECASE) else argument


def _report(error: Exception) -> int:
    """Print an expected error and give its exit status. A defect keeps its traceback."""
    from othello_env._runtime.release import require_not_hidden
    from othello_env.errors import InputError, RunError

    if isinstance(error, ImportError):
        try:
            require_not_hidden("agents")
            require_not_hidden("solvers")
        except InputError as cause:
            error = cause
    if isinstance(error, OSError):
        if _reader_has_gone(error):
            return 1
        place = f"{error.filename}: " if error.filename else ""
        warn(f"error: {place}{error.strerror or error}")
        bad_path = FileNotFoundError | IsADirectoryError | NotADirectoryError | PermissionError
        return 2 if isinstance(error, bad_path) else 1
    if isinstance(error, InputError | RunError):
        warn(f"error: {error}")
        return 1 if isinstance(error, RunError) else 2  # a player's illegal move is both
    if isinstance(error, MemoryError):
        warn(f"error: out of memory. {error}".strip())
        return 1
    raise error
