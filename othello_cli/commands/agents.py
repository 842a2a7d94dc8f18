"""`othello agents`: list the agent specs."""

from othello_cli import options
from othello_cli.output import print_json


def agents(json: options.Json = False) -> None:
    """List the agents and their options."""
    from agents.registry import KINDS
    from agents.spec import COMMON_OPTIONS
    from othello_env.game.squares import SIZES, board_name

    if json:
        for name, kind in KINDS.items():
            allowed = {
                key: {
                    "type": values.type,
                    "low": getattr(values, "low", None),
                    "high": getattr(values, "high", None),
                }
                for key, values in {**kind.options, **COMMON_OPTIONS}.items()
            }
            argument = kind.argument or None
            print_json(
                {
                    "name": name,
                    "argument": argument,
                    "options": allowed,
                    "summary": kind.summary,
                    "sizes": kind.sizes,
                }
            )
        return
    print("An agent is written [label=]name[:key=value,...][:ARGUMENT]\n")
    for name, kind in KINDS.items():
        only = "" if kind.sizes == SIZES else f" ({', '.join(map(board_name, kind.sizes))})"
        print(f"  {name + (':' + kind.argument if kind.argument else ''):20}{kind.summary}{only}")
        if kind.options:
            print(" " * 24 + "; ".join(f"{key}: {values}" for key, values in kind.options.items()))
    print(
        "\nEvery agent also takes\n"
        f"  epsilon             The share of random moves, {COMMON_OPTIONS['epsilon']}\n"
        f"  exact               Empties from which the solver plays, {COMMON_OPTIONS['exact']}\n"
        "\nFor example: evaluation1:depth=3,exact=12   'rhino=gtp:gtp-rhino -b 0 -l 3'"
    )
