"""Playing strength and time a move against GRhino and NTest, on paired balanced openings.

    python benchmarks/strength.py --rhino /usr/games/gtp-rhino --ntest PATH/TO/ntest

NTest is run in its own folder, which must hold its parameters.txt and coefficients. One game is
played at a time. Time a move is by the clock, and includes the protocol for the outside engine.
CPU time is each side's whole process: it includes the arena on our side and the
start-up on theirs, and suffers less from other work on the machine.
"""

import argparse
import os
import shlex
from pathlib import Path

from agents import Tournament, make_agent, run_tournament
from agents.arena.report import duration


def match(ours: str, name: str, theirs: str, games: int, seed: int) -> None:
    make_agent(ours).prepare(8)
    agents = {ours: ours, name: theirs}
    before = os.times()
    results = run_tournament(Tournament(agents, games=games // 2, seed=seed), workers=1)
    after = os.times()
    own_cpu = sum(after[:2]) - sum(before[:2])
    their_cpu = sum(after[2:4]) - sum(before[2:4])
    found = results.matches[0]
    seconds = {each.agent: each.seconds_per_move for each in results.standings}
    print(
        f"{ours} against {name}: {found.wins}-{found.draws}-{found.losses}, {found.score:.1%} "
        f"({found.score_low:.1%} to {found.score_high:.1%}), {found.mean_margin:+.1f} discs\n"
        f"  time a move: {duration(seconds[ours])} against {duration(seconds[name])}; "
        f"CPU a game: {duration(own_cpu / found.games)} against {duration(their_cpu / found.games)}"
    )
    for warning in results.warnings:
        print(f"  warning: {warning}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--rhino", type=Path, help="the gtp-rhino binary")
    parser.add_argument("--ntest", type=Path, help="the ntest binary")
    parser.add_argument("--against-rhino", default="search:depth=6", metavar="AGENT")
    parser.add_argument("--against-ntest", default="search:depth=9", metavar="AGENT")
    parser.add_argument("--games", type=int, default=200, help="in each match")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not (arguments.rhino or arguments.ntest):
        parser.error("give --rhino, --ntest or both")
    if arguments.rhino:
        rhino = f"gtp:{shlex.quote(str(arguments.rhino))} -b 0 -l 3"
        match(arguments.against_rhino, "GRhino level 3", rhino, arguments.games, arguments.seed)
    if arguments.ntest:
        binary = arguments.ntest.resolve()
        ntest = f"nboard:depth=8,cwd={binary.parent}:{shlex.quote(str(binary))} x"
        match(arguments.against_ntest, "NTest depth 8", ntest, arguments.games, arguments.seed)


if __name__ == "__main__":
    main()
