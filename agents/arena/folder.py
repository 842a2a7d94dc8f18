"""A tournament's folder, from which it resumes.

`tournament.json` holds the parameters. `games.jsonl` grows as games end, two lines a round, and is
the only record: the results, the CSV files and the report are worked out from it.
"""

import csv
import math
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from agents.arena.plan import Tournament
from agents.arena.played import OUT_OF_TIME, Ending, Played, PlayedGame
from agents.arena.report import render_report
from agents.arena.results import Results
from agents.arena.schedule import Schedule
from agents.arena.tally import Leg, Tally
from agents.registry import fingerprint
from othello_env._runtime import files
from othello_env._runtime.progress import Note
from othello_env._runtime.runs import FolderFormat, exclusive_folder
from othello_env.errors import InputError, excerpt
from othello_env.formats import jsonl
from othello_env.formats.results import TIME
from othello_env.game.squares import require_same_size

GAMES, REPORT = "games.jsonl", "report.html"
_FORMAT = FolderFormat(
    "tournament.json",
    "othello-tournament",
    3,
    "Delete it together with games.jsonl to play anew, or restore it from a copy.",
    digests_key="files",
)
_REMEDY = (
    "Unless an agent has a new label, delete that line and all after it; the same command then "
    "plays those games again."
)
_ROUNDS_A_LEG = 1024
_MAX_LINE_BYTES = 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def open_folder(path: Path, schedule: Schedule, note: Note) -> Iterator["Folder"]:
    """Begin a folder, or take up one that was begun with the same parameters and agents."""
    parameters = schedule.parameters()
    prints = {spec.label: fingerprint(spec, schedule.settings.size) for spec in schedule.specs}
    with exclusive_folder(path, _FORMAT.manifest):
        if not _FORMAT.reopen(path, parameters, Tournament, fingerprints=prints, note=note):
            written = _FORMAT
            if schedule.is_classic:
                written = replace(_FORMAT, version=2)
                del parameters["size"], parameters["clock"]
            written.write(path, {"parameters": parameters, "fingerprints": prints})
        (path / GAMES).touch()
        yield Folder(path, schedule)


class Folder:
    """An open folder. Read `saved_legs` to its end before appending."""

    def __init__(self, path: Path, schedule: Schedule) -> None:
        self._path = path
        self._schedule = schedule

    def saved_legs(self) -> Iterator[Leg]:
        """The rounds already played. The torn end that a kill or a full disk leaves is cut off."""
        schedule, path = self._schedule, self._path / GAMES
        pair_of = {(schedule.labels[a], schedule.labels[b]): (a, b) for a, b in schedule.pairs}
        rounds: Counter[tuple[int, int]] = Counter()
        outcomes: list[PlayedGame] = []
        pair, whole_bytes = schedule.pairs[0], 0
        with path.open("rb") as file:
            for index, line in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b"")):
                if not line.endswith(b"\n") and not file.peek(1):
                    break
                try:
                    names, outcome = _read_line(line, schedule.settings.size)
                    found = pair_of.get(names[::-1] if index % 2 else names)
                    if (
                        found is None
                        or (index % 2 and found != pair)
                        or not outcome.round - 1 == rounds[found] < schedule.rounds
                    ):
                        raise InputError("this is not the next game of the tournament")
                except InputError as error:
                    raise InputError(f"{path}, line {index + 1}: {error}. {_REMEDY}") from None
                if outcomes and (found != pair or len(outcomes) == 2 * _ROUNDS_A_LEG):
                    yield _leg(pair, outcomes)
                    outcomes = []
                pair = found
                outcomes.append(outcome)
                if index % 2:
                    rounds[pair] += 1
                    whole_bytes = file.tell()
        if len(outcomes) > 1:
            yield _leg(pair, outcomes[: len(outcomes) // 2 * 2])
        os.truncate(path, whole_bytes)

    def append(self, leg: Leg) -> None:
        """Add a leg's games, and see that they reach the disk."""
        first, second = (self._schedule.labels[agent] for agent in leg.pair)
        with (self._path / GAMES).open("a", encoding="utf-8", newline="\n") as file:
            for row in range(len(leg.as_black)):
                file.write(_line(first, second, leg.as_black.outcome(row)))
                file.write(_line(second, first, leg.as_white.outcome(row)))
            file.flush()
            os.fsync(file.fileno())

    def finish(self, results: Results, tally: Tally) -> None:
        """Write the results and the report."""
        files.write_json(self._path / "results.json", results.as_json())
        for name in ("standings", "pairings", "matches"):
            _write_csv(self._path / f"{name}.csv", getattr(results, name))
        page = render_report(results, self._schedule.labels, tally)
        with files.atomic_path(self._path / REPORT) as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def _leg(pair: tuple[int, int], outcomes: list[PlayedGame]) -> Leg:
    return Leg(pair, Played.of(outcomes[::2]), Played.of(outcomes[1::2]))


def _line(black: str, white: str, outcome: PlayedGame) -> str:
    tags = {
        "Black": black,
        "White": white,
        "Round": str(outcome.round),
        "Result": outcome.result,
        "Termination": TIME if outcome.reason == OUT_OF_TIME else outcome.ending.name.lower(),
        "Seconds": " ".join(map(repr, outcome.seconds)),
        "Turns": " ".join(map(str, outcome.turns)),
    }
    if outcome.reason is not None:
        tags["Reason"] = outcome.reason
    return jsonl.write_game(replace(outcome.game, tags=tags)) + "\n"


def _read_line(line: bytes, size: int) -> tuple[tuple[str, str], PlayedGame]:
    record = jsonl.parse_record(line.decode(errors="replace"), size=size)
    game, final = record.as_game(), record.position
    require_same_size("the game", game.size, "the tournament", size)
    tags, area = game.tags, size * size
    try:
        black, white = map(int, tags["Result"].split("-"))
        black_seconds, white_seconds = map(float, tags["Seconds"].split())
        black_turns, white_turns = map(int, tags["Turns"].split())
        ending = (
            Ending.FORFEIT if tags["Termination"] == TIME else Ending[tags["Termination"].upper()]
        )
        names, number = (tags["Black"], tags["White"]), int(tags["Round"])
    except (KeyError, ValueError):
        raise InputError(f"the tags are not those of a tournament: {excerpt(tags)}") from None
    seconds, turns = (black_seconds, white_seconds), (black_turns, white_turns)
    score = black - white
    if ending in (Ending.ADJUDICATED, Ending.FORFEIT):
        fits = not final.is_over
    else:
        fits = final.is_over and score == (final.score if final.black_to_move else -final.score)
    if not fits or black + white != area:
        raise InputError(f"the moves do not lead to the result {tags['Result']}")
    if (
        not all(0 <= each < math.inf for each in seconds)
        or not 0 <= min(turns) <= max(turns) <= area
    ):
        raise InputError("the seconds or the turns are out of range")
    return names, PlayedGame(number, game, score, ending, tags.get("Reason"), seconds, turns)


def _write_csv(path: Path, records: Sequence[Any]) -> None:
    rows = [asdict(record) for record in records]
    with (
        files.atomic_path(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(rows[0])
        writer.writerows(map(_as_text, row.values()) for row in rows)


def _as_text(value: object) -> object:
    """A spreadsheet would run a name such as `=1+1`, unless an apostrophe leads it."""
    is_formula = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
