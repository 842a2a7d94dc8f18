"""What the installed distribution says about itself."""

import importlib.util
import re
import sys
from importlib import metadata
from pathlib import Path

from othello_env.errors import InputError

NAME = "othello-env"


def version() -> str:
    """The release, or `unknown` in a checkout that is not installed."""
    try:
        return metadata.version(NAME)
    except metadata.PackageNotFoundError:
        return "unknown"


def install_command(extra: str) -> str:
    """The command that adds an extra's libraries.

    It names them and not this project, which is on no index: pip could fetch a stranger's.
    """
    try:
        requirements = metadata.requires(NAME) or []
    except metadata.PackageNotFoundError:
        requirements = []
    matches = (re.fullmatch(rf"(.*?)\s*; extra == .{extra}.", line) for line in requirements)
    wanted = [match[1] for match in matches if match] or [f".[{extra}]"]
    return "pip install " + " ".join(f'"{each}"' for each in wanted)


def require_not_hidden(package: str) -> None:
    """Refuse to go on if a file of the user's has the name of one of our packages."""
    module = sys.modules.get(package)
    spec = importlib.util.find_spec(package) if module is None else module.__spec__
    if spec is None:
        return
    found = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""])))
    if found.resolve() != Path(__file__).resolve().parents[2] / package:
        raise InputError(
            f"{found} hides the `{package}` package of {NAME}, since Python finds it first; "
            f"rename it, for example to my_{found.name}"
        )
