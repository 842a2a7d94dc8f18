"""What the installed distribution says about itself."""

import re
from importlib import metadata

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
