"""Running a tournament: batches of rounds on an executor, counted and kept in order."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from os import PathLike
from pathlib import Path

from agents.agent import Agent
from agents.arena.folder import TournamentFolder, is_begun, open_folder
from agents.arena.match import MatchRules, RoundTask, Waits, naming_stalls, play_rounds
from agents.arena.openings import of_rounds
from agents.arena.report import sprt_status
from agents.arena.results import Results, summarise
from agents.arena.schedule import Schedule, Tournament, make_schedule
from agents.arena.tally import Tally
from agents.engines.remote import RemotePlayer
from agents.fingerprints import excusing_play
from agents.pool import AgentPool
from agents.registry import collect_after_loading, fingerprint, parse_spec
from agents.spec import Spec
from othello_env._runtime.executors import open_pool
from othello_env._runtime.progress import Note, ignore
from othello_env._runtime.runs import Fingerprints

_SPRT_BATCH = 128  # rounds; those beyond the one that ends a sequential test are thrown away
_SERIAL_BATCH = 4  # rounds, where the games are played one after another


def run_tournament(
    tournament: Tournament,
    *,
    out: str | PathLike[str] | None = None,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[int, int], None] = ignore,
    note: Note = ignore,
    sprt_progress: Note | None = None,
) -> Results:
    """Play a tournament. The games do not depend on `workers` or `cluster`.

    The folder `out` receives every game, the results and a report; the same call resumes it. If
    an agent has changed since, the results are those of the saved games, with a warning.

    `progress` is called with the games done and planned, and `sprt_progress` with a line on a
    running test. `note` is called, from any thread, with news such as an engine that has stalled.

    >>> results = run_tournament(Tournament(["evaluation1", "random"], games=20))
    >>> results.matches[0].games
    40
    """
    schedule, folder, tally = make_schedule(tournament), None, Tally(tournament.sprt)
    rules = schedule.rules
    with ExitStack() as stack:
        # 1. A folder that was begun opens without its agents, which may no longer start.
        if out is not None and is_begun(Path(out)):
            folder = stack.enter_context(open_folder(Path(out), schedule, None, note))
            schedule = folder.schedule
            for batch in folder.saved_rounds():
                tally.add(batch, whole=True)
            if not tally.games:
                folder.run.require_unchanged()
            elif folder.run.changed:
                return _finish(schedule, tally, folder)
            elif schedule.is_finished(tally):
                note(f"{out} already holds every game. To play anew, name another folder.")
                return _finish(schedule, tally, folder)
            else:
                note(f"Resuming after {tally.games:,} games.")

        # 2. Start everything, so that what is wrong is found before anything is written.
        limit = (rules.move_limit or math.inf) if rules.is_timed else None
        agents = stack.enter_context(AgentPool(schedule.specs, rules.size, limit))
        _start(agents, schedule)
        on_workers = partial(_fingerprints_on_disk, schedule.specs, rules.size)
        pool = stack.enter_context(open_pool(workers, cluster, on_workers))
        if out is not None:
            stack.enter_context(excusing_play(schedule.specs))
            loaded = agents.fingerprints(rules.size)
            folder = folder or stack.enter_context(open_folder(Path(out), schedule, loaded, note))
            folder.save_manifest(loaded)

        # 3. Play.
        waits: Waits = {}
        if not rules.is_timed:
            stack.enter_context(naming_stalls(waits, note))
        play, tasks = partial(play_rounds, agents, rules, waits), _tasks(schedule, agents, tally)
        batches = stack.enter_context(closing(pool.map(play, tasks)))
        has_user_code = any(agents.load(label).runs_user_code for label in agents.specs)
        if has_user_code and workers in (None, 1) and not pool.remote:
            # Only in the calling thread can Ctrl-C or a debugger stop a player that never returns.
            batches = (play(task) for task in tasks)
        progress(tally.games, schedule.total_games)
        while not schedule.is_finished(tally):
            counted = tally.add(next(batches))
            if folder:
                folder.append(counted)
            progress(tally.games, schedule.total_games)
            if sprt_progress and tally.sprt:
                sprt_progress(sprt_status(summarise(schedule, tally)))
        return _finish(schedule, tally, folder)


def _start(agents: AgentPool, schedule: Schedule) -> None:
    rules = schedule.rules
    for label in agents.specs:
        with agents.borrow(label) as agent:
            player = agent.player.player if isinstance(agent.player, Agent) else agent.player
            if rules.control and isinstance(player, RemotePlayer):
                player.require_suits_clock(rules.control, rules.size)
    if rules.is_timed:
        # Load the arena's own code, which would otherwise stall another thread's timed move.
        pair = AgentPool([parse_spec("a=random"), parse_spec("b=random")], rules.size)
        untimed = MatchRules(rules.size, adjudicate=min(rules.adjudicate, 8))
        task = RoundTask((0, 1), range(1), of_rounds(schedule.openings, range(1)))
        Tally(schedule.sprt).add(play_rounds(pair, untimed, {}, task))
        collect_after_loading(rules.size)


def _fingerprints_on_disk(specs: list[Spec], size: int) -> Fingerprints:
    """Live objects are left out, since they travel to a cluster's workers with each task."""
    return {spec.label: fingerprint(spec, size) for spec in specs if spec.player is None}


def _tasks(schedule: Schedule, agents: AgentPool, tally: Tally) -> Iterator[RoundTask]:
    sizes = []
    for label, spec in agents.specs.items():
        agent = agents.load(label)
        is_serial = schedule.rules.is_timed or agent.has_process or not agent.takes_batches
        sizes.append(min(spec.batch_size, _SERIAL_BATCH) if is_serial else spec.batch_size)
    for pair in schedule.pairs:
        size = min(sizes[pair[0]], sizes[pair[1]], _SPRT_BATCH if tally.sprt else schedule.rounds)
        for first in range(tally.pairings[pair].games, schedule.rounds, size):
            rounds = range(first, min(first + size, schedule.rounds))
            yield RoundTask(pair, rounds, of_rounds(schedule.openings, rounds))


def _finish(schedule: Schedule, tally: Tally, folder: TournamentFolder | None) -> Results:
    results = summarise(schedule, tally, folder.run.changed if folder else "")
    if folder:
        folder.save_results(results, tally)
        if folder.run.changed:
            logging.getLogger("othello").warning(results.warnings[0])
    return results
