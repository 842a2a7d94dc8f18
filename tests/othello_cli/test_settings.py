from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pytest
import typer
from msgspec import Meta, Struct
from typer.testing import CliRunner

from othello_cli.settings import given_settings, with_settings
from othello_env import InputError
from othello_env._runtime.settings import checked_settings


class Shared(Struct, frozen=True, kw_only=True):
    batch_size: Annotated[int, Meta(ge=2, le=4096)] = 32
    """Rows in a batch."""
    size: Literal[4, 6, 8] = 8
    """The board."""


class Fit(Shared, frozen=True, kw_only=True):
    batch_size: Annotated[int, Meta(ge=2, le=4096)] = 64
    minutes: Annotated[float, Meta(ge=0.5)] | None = None
    """How long
    to learn."""
    loss: Literal["huber", "square"] = "huber"
    """What to minimise."""
    files: tuple[str, ...] = ()
    """What to read."""
    shuffle: bool = True
    """Draw rows at random."""
    span: tuple[int, int] = (1, 2)
    """The command parses this one itself."""


def fit(*arguments):
    app, given = typer.Typer(rich_markup_mode=None), []

    @app.command(cls=with_settings(f"{__name__}:Fit", files="--file"))
    def command(context: typer.Context, span: str = "1-2"):
        given.append(given_settings(context))

    result = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    return given[0] if given else " ".join(result.output.split())


def test_only_the_flags_that_were_given_are_passed_on():
    assert fit("--span=3-4") == {}
    given = fit("--batch-size=64", "--size=6", "--file=a", "--file=b", "--no-shuffle")
    expected = {"batch_size": 64, "size": 6, "files": ("a", "b"), "shuffle": False}
    assert checked_settings(Fit, given) == expected
    assert fit("--minutes=0") == {"minutes": 0}


def test_help_has_each_fields_docstring_default_and_bounds():
    text = fit("--help")
    assert "--batch-size N Rows in a batch. [default: 64; from 2 to 4,096]" in text
    assert "--minutes X How long to learn. [at least 0.5]" in text
    assert "--loss huber|square What to minimise. [default: huber]" in text
    assert "--shuffle / --no-shuffle Draw rows at random. [default: on]" in text


def test_paths_and_numpys_numbers_are_taken():
    given = {"batch_size": np.int64(8), "minutes": np.float32(2), "files": Path("a")}
    assert (
        repr(checked_settings(Fit, given)) == "{'batch_size': 8, 'minutes': 2.0, 'files': ('a',)}"
    )


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("batch_size", 1, "batch_size must be a whole number from 2 to 4,096, not 1"),
        ("batch_size", True, "batch_size must be a whole number"),
        ("batch_size", None, "batch_size must be a whole number"),
        ("minutes", float("inf"), "minutes must be a number of at least 0.5, not inf"),
        ("size", 5, "size must be 4, 6 or 8, not 5"),
        ("loss", "hubert", "Did you mean 'huber'"),
        ("shuffle", 1, "shuffle must be true or false"),
        ("files", [1], "files must be a list of texts"),
        ("batchsize", 8, "Did you mean 'batch_size'"),
    ],
)
def test_a_bad_setting_is_named(name, value, message):
    with pytest.raises(InputError, match=message):
        checked_settings(Fit, {name: value})
