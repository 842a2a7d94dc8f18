"""A tournament's folder, from which it resumes.

`tournament.json` holds the parameters. `games.jsonl` grows as games end, two lines per round, and
is the only record: the results, the CSV files and the report are worked out from it.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from agents.arena.report import render_report
from agents.arena.results import Results
from agents.arena.schedule import Schedule, Tournament, choose_pairs
from agents.arena.tally import OUT_OF_TIME, Ending, PlayedGame, PlayedGames, RoundBatch, Tally
from agents.registry import fingerprint
from othello_env._runtime import files
from othello_env._runtime.progress import Note
from othello_env._runtime.runs import Fingerprints, FolderFormat, Run, differences, open_run
from othello_env.errors import InputError, excerpt
from othello_env.formats import jsonl
from othello_env.formats.results import TIME
from othello_env.game.squares import require_same_size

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
_ROUNDS_PER_BATCH = 1024
_MAX_LINE_BYTES = 2**20
_OLD_NBOARD_DEPTH = re.compile(r"depth=8[,:]|,depth=8\b")


def is_begun(path: Path) -> bool:
    """Whether a tournament was begun in a folder."""
    return (path / _FORMAT.manifest).exists()


@contextmanager
def open_folder(
    path: Path, schedule: Schedule, fingerprints: Fingerprints | None, note: Note
) -> Iterator["TournamentFolder"]:
    """Begin a folder with its agents' fingerprints; or, with None, open one that was begun."""
    is_new = fingerprints is not None
    if fingerprints is None:
        schedule = _as_begun(path, schedule)
        fingerprints = {label: {} for label in schedule.labels}
        for spec in schedule.specs:
            with suppress(InputError):  # a file that is gone has changed
                fingerprints[spec.label] = fingerprint(spec, schedule.rules.size)
    parameters = schedule.parameters()
    with open_run(
        path,
        _FORMAT,
        parameters,
        Tournament,
        fingerprints=fingerprints,
        allow_changed=True,
        note=note,
    ) as run:
        if is_new and not run.is_new:
            raise InputError(f"another process began a tournament in {path} meanwhile")
        yield TournamentFolder(run, schedule)


def _as_begun(path: Path, schedule: Schedule) -> Schedule:
    """The schedule as an earlier release made it, if the folder holds that one."""
    stored = _FORMAT.read(path).get("parameters")
    begun = files.checked(path / _FORMAT.manifest, stored, dict[str, Any], _FORMAT.remedy)
    # The reference opponents had no fixed ratings, so each also played the next.
    pairs = choose_pairs(len(schedule.specs), gauntlet=True, neighbors=1)
    if schedule.is_rating and begun.get("pairs") == [list(pair) for pair in pairs]:
        schedule = replace(schedule, pairs=pairs)
    # An NBoard engine whose spec named no depth played at 8, which its spec must now say.
    specs, texts = list(schedule.specs), begun.get("agents")
    if not isinstance(texts, list):
        return schedule
    for number, (spec, stored_text) in enumerate(zip(specs, texts, strict=False)):
        text = _OLD_NBOARD_DEPTH.sub("", spec.text, count=1)
        if spec.name == "nboard" and text == stored_text:
            specs[number] = replace(spec, text=text, label=spec.label.replace(spec.text, text))
    return replace(schedule, specs=specs)


@dataclass
class TournamentFolder:
    """An open folder. Read `saved_rounds` to its end before appending."""

    run: Run
    schedule: Schedule

    @property
    def _games(self) -> Path:
        return self.run.folder / "games.jsonl"

    def saved_rounds(self) -> Iterator[RoundBatch]:
        """The rounds already played. The torn end that a kill or a full disk leaves is cut off."""
        schedule, path = self.schedule, self._games
        pair_of = {(schedule.labels[a], schedule.labels[b]): (a, b) for a, b in schedule.pairs}
        rounds: Counter[tuple[int, int]] = Counter()
        games: list[PlayedGame] = []
        pair, whole_bytes = schedule.pairs[0], 0
        if not path.exists():
            return
        with path.open("rb") as file:
            for index, line in enumerate(iter(lambda: file.readline(_MAX_LINE_BYTES), b"")):
                if not line.endswith(b"\n") and not file.peek(1):
                    break
                ends_round = index % 2 == 1
                try:
                    names, game = _read_line(line, schedule.rules.size)
                    found = pair_of.get(names[::-1] if ends_round else names)
                    if (
                        found is None
                        or (ends_round and found != pair)
                        or game.round != rounds[found] + 1
                        or game.round > schedule.rounds
                    ):
                        raise InputError("this is not the next game of the tournament")
                except InputError as error:
                    raise InputError(f"{path}, line {index + 1}: {error}. {_REMEDY}") from None
                if games and (found != pair or len(games) == 2 * _ROUNDS_PER_BATCH):
                    yield _batch(pair, games)
                    games = []
                pair = found
                games.append(game)
                if ends_round:
                    rounds[pair] += 1
                    whole_bytes = file.tell()
        if len(games) > 1:
            yield _batch(pair, games[: len(games) // 2 * 2])
        os.truncate(path, whole_bytes)

    def save_manifest(self, fingerprints: Fingerprints) -> None:
        """Record what the games that follow are played by."""
        self.run.changed = differences(self.run.manifest.get("fingerprints") or {}, fingerprints)
        self.run.require_unchanged()  # what was loaded need not be what was on disk a moment ago
        self.run.save(parameters=self.schedule.parameters(), fingerprints=fingerprints)
        self._games.touch()

    def append(self, batch: RoundBatch) -> None:
        """Add rounds, and see that they reach the disk."""
        first, second = (self.schedule.labels[agent] for agent in batch.pair)
        with self._games.open("a", encoding="utf-8", newline="\n") as file:
            for row in range(len(batch.as_black)):
                file.write(_line(first, second, batch.as_black.game(row)))
                file.write(_line(second, first, batch.as_white.game(row)))
            file.flush()
            os.fsync(file.fileno())

    def save_results(self, results: Results, tally: Tally) -> None:
        """Write the results and the report."""
        files.write_json(self.run.folder / "results.json", results.as_json())
        for name in ("standings", "pairings", "matches"):
            rows = [asdict(record) for record in getattr(results, name)]
            with files.open_csv(self.run.folder / f"{name}.csv") as writer:
                writer.writerow(rows[0])
                writer.writerows(map(files.as_cell, row.values()) for row in rows)
        page = render_report(results, self.schedule.labels, tally)
        with files.atomic_path(self.run.folder / "report.html") as scratch:
            scratch.write_text(page, encoding="utf-8", errors="replace", newline="\n")


def _batch(pair: tuple[int, int], games: list[PlayedGame]) -> RoundBatch:
    return RoundBatch(pair, PlayedGames.of(games[::2]), PlayedGames.of(games[1::2]))


def _line(black: str, white: str, played: PlayedGame) -> str:
    tags = {
        "Black": black,
        "White": white,
        "Round": str(played.round),
        "Result": played.result,
        "Termination": TIME if played.reason == OUT_OF_TIME else played.ending.name.lower(),
        "Seconds": " ".join(map(repr, played.seconds)),
        "Turns": " ".join(map(str, played.turns)),
    }
    if played.reason is not None:
        tags["Reason"] = played.reason
    return jsonl.write_game(replace(played.game, tags=tags)) + "\n"


def _read_line(line: bytes, size: int) -> tuple[tuple[str, str], PlayedGame]:
    record = jsonl.parse_record(line.decode(errors="replace"), size=size)
    game, final = record.as_game(), record.position
    require_same_size("the game", game.size, "the tournament", size)
    tags, area = game.tags, size * size
    try:
        black, white = map(int, tags["Result"].split("-"))
        black_seconds, white_seconds = map(float, tags["Seconds"].split())
        black_turns, white_turns = map(int, tags["Turns"].split())
        ending = Ending["FORFEIT" if tags["Termination"] == TIME else tags["Termination"].upper()]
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
    if not all(0 <= each < math.inf for each in seconds) or min(turns) < 0 or max(turns) > area:
        raise InputError("the seconds or the turns are out of range")
    return names, PlayedGame(number, game, score, ending, tags.get("Reason"), seconds, turns)
