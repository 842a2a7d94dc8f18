"""Finding tactics in games."""

from collections.abc import Iterable, Iterator

from othello_env.formats.records import Record
from othello_env.game.position import Position
from solvers.threats.prover import Prover, Verdict


def search_games(
    prover: Prover, records: Iterable[Record], min_turns: int = 1
) -> Iterator[tuple[Position, Verdict]]:
    """The verdict on each unfinished position of each game, with every first move of a proof.

    Left out are a position that has been proved before, and one whose goal can be forced in fewer
    than `min_turns` turns.
    """
    quicker = (
        Prover("othello", prover.goal, min_turns - 1, **prover.budget) if min_turns > 1 else None
    )
    proved: set[Position] = set()
    for record in records:
        for position in record.as_game().positions():
            if position in proved or position.is_over:
                continue
            if quicker is not None and quicker.prove(position).result == "proved":
                continue
            verdict = prover.prove(position, all_moves=True)
            if verdict.result == "proved":
                proved.add(position)
            yield position, verdict
