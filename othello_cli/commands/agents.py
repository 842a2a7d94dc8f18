"""`othello agents`: list the agent specs."""

from othello_cli import options
from othello_cli.output import print_json, print_table


def agents(json: options.Json = False) -> None:
    """List the agents and their options."""
    from agents.registry import KINDS
    from agents.spec import COMMON_OPTIONS
    from othello_env.game.squares import SIZES, board_name

    if json:
        for name, kind in KINDS.items():
            described = {
                key: {"type": each.type}
                | {end: getattr(each, end, None) for end in ("low", "high")}
                for key, each in {**kind.options, **COMMON_OPTIONS}.items()
            }
            heading = {"name": name, "argument": kind.argument or None, "options": described}
            print_json({**heading, "summary": kind.summary, "sizes": kind.sizes})
        return
    rows = []
    for name, kind in KINDS.items():
        only = "" if kind.sizes == SIZES else f" ({', '.join(map(board_name, kind.sizes))})"
        listed = "\n".join(f"{key}: {values}" for key, values in kind.options.items())
        rows.append((f"{name}:{kind.argument}".rstrip(":"), kind.summary + only, listed))
    print("An agent is written [label=]name[:key=value,...][:ARGUMENT]\n")
    print_table(("Name", "Agent", "Options"), rows, text_columns=3)
    print(
        "\nEvery agent also takes\n"
        f"  epsilon  The share of random moves, {COMMON_OPTIONS['epsilon']}\n"
        f"  exact    The empty squares from which the solver plays, {COMMON_OPTIONS['exact']}\n"
        "\nFor example: evaluation1:depth=3,exact=12   'rhino=gtp:gtp-rhino -b 0 -l 3'"
    )
