"""Running a tournament: shards of rounds on an executor, counted and kept in order."""

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from agents.arena.games import play_games
from agents.arena.openings import of_rounds
from agents.arena.plan import Tournament
from agents.arena.results import Results, summarise
from agents.arena.schedule import Schedule, make_schedule
from agents.arena.seats import Roster, Seat, Terms
from agents.arena.tally import Leg, Tally
from agents.registry import collect_after_loading, fingerprint, parse_spec
from agents.spec import Spec
from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env.game.streams import game_streams
from othello_env.play.games import Games

# Rounds beyond the one that ends a sequential test are thrown away, so its shards are short.
_SPRT_ROUNDS = 128


class _Shard(NamedTuple):
    pair: tuple[int, int]
    rounds: range
    openings: Games


def run_tournament(
    tournament: Tournament,
    *,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[int, int], None] = ignore,
    note: Note = ignore,
) -> Results:
    """Play a tournament. The games do not depend on `workers` or `cluster`.

    The folder `out` receives every game, the results and a report; the same call resumes it.
    `progress` hears the games done and the games planned. `note` hears, from any thread, what a
    user should know meanwhile, such as an engine that has stalled.
    """
    schedule = make_schedule(tournament)
    tally = Tally(schedule)
    with ExitStack() as stack:
        terms = Terms(schedule.settings.size, schedule.settings.move_limit, schedule.clock)
        roster = stack.enter_context(closing(Roster(schedule.specs, terms)))
        # This starts every agent, so a bad one is found before anything is played or written.
        seats = [_first_seat(roster, agent) for agent in range(len(schedule.specs))]
        prints = functools.partial(_fingerprints, schedule.specs, terms.size)
        pool = stack.enter_context(open_pool(workers, cluster, prints))
        folder = None
        if out is not None:
            from agents.arena.folder import open_folder

            folder = stack.enter_context(open_folder(Path(out), schedule, note))
            for leg in folder.saved_legs():
                tally.add(leg)
            if tally.decided or tally.games == schedule.total_games:
                note(f"{out} already holds every game. To play anew, name another folder.")
            elif tally.games:
                note(f"Resuming after {tally.games:,} games.")
        if terms.is_timed:
            _rehearse(schedule)
        stack.enter_context(roster.watched(note))
        play = functools.partial(
            _play, roster, schedule.settings.seed, schedule.settings.adjudicate
        )
        shards = _shards(schedule, tally, [seat.batch_size for seat in seats])
        legs = stack.enter_context(closing(pool.map(play, shards)))
        if any(seat.runs_user_code for seat in seats) and workers in (None, 1) and not pool.remote:
            # Only in the calling thread can Ctrl-C or a debugger stop a player that never returns.
            legs = (play(shard) for shard in shards)
        while True:
            progress(tally.games, schedule.total_games)
            if tally.decided or (fresh := next(legs, None)) is None:
                break
            counted = tally.add(fresh)
            if folder:
                folder.append(counted)
        results = summarise(schedule, tally)
        if folder:
            folder.finish(results, tally)
    return results


def _fingerprints(specs: list[Spec], size: int) -> dict[str, dict[str, str]]:
    return {spec.label: fingerprint(spec, size) for spec in specs}


def _first_seat(roster: Roster, agent: int) -> Seat:
    with roster.seat(agent) as seat:
        return seat


def _rehearse(schedule: Schedule) -> None:
    """Load the arena's own code, which would otherwise stall another thread's timed move."""
    settings, rounds = schedule.settings, range(1)
    roster = Roster([parse_spec("random")] * 2, Terms(settings.size))
    shard = _Shard((0, 1), rounds, of_rounds(schedule.openings, rounds))
    Tally(schedule).add(_play(roster, 0, min(settings.adjudicate, 8), shard))
    collect_after_loading(settings.size)


def _shards(schedule: Schedule, tally: Tally, sizes: list[int]) -> Iterator[_Shard]:
    for pair in schedule.pairs:
        size = min(sizes[pair[0]], sizes[pair[1]], _SPRT_ROUNDS if tally.sprt else schedule.rounds)
        for first in range(tally.pairings[pair].games, schedule.rounds, size):
            rounds = range(first, min(first + size, schedule.rounds))
            yield _Shard(pair, rounds, of_rounds(schedule.openings, rounds))


def _play(roster: Roster, seed: int, adjudicate: int, shard: _Shard) -> Leg:
    (first, second), rounds, openings = shard
    with roster.seat(first) as one, roster.seat(second) as other:
        as_black, as_white = (
            play_games(*seats, rounds, openings, game_streams(seed, rounds, *pairing), adjudicate)
            for seats, pairing in (((one, other), (first, second)), ((other, one), (second, first)))
        )
    return Leg(shard.pair, as_black, as_white)
