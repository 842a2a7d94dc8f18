"""The folder of `grade --out`: each agent's graded moves, and the tables made from them."""

import hashlib
import json
import math
import re
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, TypedDict

import msgspec
import numpy as np

from agents.grading.metrics import Comparison, Report, as_discs
from agents.grading.scoring import GRADED_MOVE, GradedMoves
from agents.grading.sources import GradingBatch
from agents.pool import AgentPool
from agents.spec import Spec
from othello_env._runtime import files
from othello_env._runtime.progress import Note
from othello_env._runtime.runs import FolderFormat, Run, open_run
from othello_env.errors import InputError, excerpt
from othello_env.game.squares import MOVE_TEXTS

GRADES = FolderFormat("grades.json", "othello-grades", 1, "Grade again in a new folder.")
_MOVES_FORMAT, _MOVES_VERSION = "othello-graded-moves", 1
_ALL_MOVES = "moves.safetensors"
_JOURNALS = ("replies.jsonl", "opponent-replies.jsonl")
_COLUMNS = "agent,position,empties,move,legal,loss,exact,value,score,game"
# A language model's options that change how it is reached, and not what it answers.
_DELIVERY_OPTIONS = ("concurrency", "timeout", "patience", "key_env")


class _StoredAgent(msgspec.Struct):
    """An entry of the manifest's `agents`. The Nth one's files are in `agent-N`."""

    name: str
    spec: str
    fingerprint: dict[str, str]


class _MovesHeader(TypedDict):
    size: Literal[4, 6, 8]
    value_meaning: Literal["margin", "outcome"] | None


class Journal(dict[str, dict[str, Any]]):
    """`Turns.journal` on disk: each record is appended as a line of JSON the moment it is set."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        content = path.read_bytes() if path.exists() else b""
        self._is_cut_off = content[-1:] not in (b"", b"\n")
        for line in content.splitlines():
            # A line that a crash cut short is asked for again.
            with suppress(ValueError, KeyError, TypeError, AttributeError, RecursionError):
                record = json.loads(line)
                super().__setitem__(record.pop("key"), record)

    def __setitem__(self, key: str, record: dict[str, Any]) -> None:
        line = json.dumps({"key": key, **record})
        with self._lock, self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(f"\n{line}\n" if self._is_cut_off else f"{line}\n")
            self._is_cut_off = False
            super().__setitem__(key, record)


class AgentStore:
    """What is kept of one agent: its moves in parts until all are in, and its paid replies.

    With no folder, nothing outlives the call. Without `resumes`, stored moves are never used.
    """

    def __init__(self, folder: Path | None = None, resumes: bool = True) -> None:
        self._folder, self._resumes = folder, resumes
        # The agent's and its opponent's.
        self.journals = [{} if folder is None else Journal(folder / name) for name in _JOURNALS]

    def load_part(self, numbers: range) -> GradedMoves | None:
        return self._load(_part_name(numbers))

    def save_part(self, numbers: range, moves: GradedMoves) -> None:
        if self._folder is not None and self._resumes:
            _save_moves(self._folder / _part_name(numbers), moves)

    def load_all(self) -> GradedMoves | None:
        return self._load(_ALL_MOVES)

    def save_all(self, moves: GradedMoves) -> None:
        if self._folder is not None:
            _save_moves(self._folder / _ALL_MOVES, moves)
            for part in self._folder.glob("part-*.safetensors"):
                part.unlink()

    def usage(self) -> Report:
        """The number of paid replies and their tokens, if there were any."""
        replies = self.journals[0]
        tokens: Counter[str] = Counter()
        for record in replies.values():
            for key, count in record.items():
                if key.endswith("_tokens") and isinstance(count, int):
                    tokens[key] += count
        return {"replies": len(replies), "tokens": dict(tokens)} if replies else {}

    def _load(self, name: str) -> GradedMoves | None:
        if self._folder is not None and self._resumes:
            with suppress(InputError):  # missing or damaged, so it is made again
                return _load_moves(self._folder / name)
        return None


class GradesFolder:
    """An open folder. Its parameters are fixed, and agents may be added."""

    def __init__(self, run: Run, parameters: Mapping[str, Any]) -> None:
        self._run, self._size, self._games = run, parameters["size"], parameters["games"]
        path, listed = run.folder / GRADES.manifest, run.manifest.get("agents", [])
        self._agents: list[_StoredAgent] = files.checked(
            path, listed, list[_StoredAgent], GRADES.remedy
        )

    def store_for(self, agents: AgentPool) -> AgentStore:
        """The store of the one agent in a pool. Another agent of the same name is refused."""
        spec = agents.only_spec
        digests = {"object": ""} if _is_live(spec) else agents.fingerprints(self._size)[spec.label]
        given = _StoredAgent(spec.label, spec.text, digests)
        for each in self._agents:
            # After a rate limit, a lower concurrency must not pay for every reply again.
            if spec.kind.is_remote and _without_delivery(each.spec) == _without_delivery(spec.text):
                each.name, each.spec = spec.label, spec.text
        if spec.label not in (each.name for each in self._agents):
            self._agents.append(given)
        index = [each.name for each in self._agents].index(spec.label)
        stored = self._agents[index]
        changed = [
            role for role, each in stored.fingerprint.items() if given.fingerprint.get(role) != each
        ]
        if stored.spec != given.spec:
            changed = ["spec"]
        if changed:
            raise InputError(
                f"the {' and '.join(changed)} of {excerpt(spec.label)} changed after it "
                f"was graded in {self._run.folder}, which keeps the earlier grades. "
                "Give the new version a label, as in new=SPEC, or choose another folder."
            )
        self._run.save(agents=msgspec.to_builtins(self._agents))
        self._folder_of(index).mkdir(exist_ok=True)
        return AgentStore(self._folder_of(index), resumes=not _is_live(spec))

    def write_results(self) -> None:
        """Write positions.csv, report.json and the picture, of every agent that is finished."""
        from agents.grading.picture import draw_loss_by_stage

        folder, comparison = self._run.folder, Comparison(self._games)
        with files.open_csv(folder / "positions.csv", line_end="\n") as writer:
            for index, agent in enumerate(self._agents):
                store = AgentStore(self._folder_of(index))
                if (moves := store.load_all()) is None:
                    self._run.note(f"{agent.name} is unfinished in {folder}; name it to go on.")
                    continue
                if not comparison.reports:
                    heading = f"{_COLUMNS},found" if moves.are_tactics else _COLUMNS
                    writer.writerow(heading.split(","))
                comparison.add(agent.name, moves, store.usage())
                writer.writerows(_csv_rows(agent.name, moves))
        files.write_json(folder / "report.json", comparison.as_json())
        draw_loss_by_stage(comparison.reports, folder / "loss-by-stage")

    def _folder_of(self, index: int) -> Path:
        return self._run.folder / f"agent-{index + 1}"


@contextmanager
def open_grades(
    path: Path, parameters: Mapping[str, Any], opponent: AgentPool | None, note: Note
) -> Iterator[GradesFolder]:
    """Begin a folder, or reopen one that was begun with the same positions and settings."""
    from solvers.datasets.plan import estimate_fingerprints

    fingerprints = estimate_fingerprints(parameters["size"], parameters["depth"])
    parameters = {**parameters, "opponent": None}
    if opponent is not None:
        spec = opponent.only_spec
        if _is_live(spec):
            raise InputError("a folder cannot recognise a Python object; give opponent as a spec")
        parameters["opponent"] = spec.text
        fingerprints |= opponent.fingerprints(parameters["size"])
    with open_run(
        path, GRADES, parameters, msgspec.Struct, fingerprints=fingerprints, note=note
    ) as run:
        yield GradesFolder(run, parameters)


def describe_positions(batches: Sequence[GradingBatch]) -> str:
    """The positions' count and a digest of all that is known of them, wherever they came from."""
    digest = hashlib.sha256()
    for batch in batches:
        scored, positions = batch.scored, batch.scored.positions
        scores = np.nan_to_num(np.column_stack([scored.scores, scored.move_scores]), nan=-128)
        for array in (positions.boards, positions.black_to_move, scores, scored.exact, batch.games):
            digest.update(array.tobytes())
        digest.update(b"" if batch.goal_moves is None else batch.goal_moves.tobytes())
    return f"{sum(len(batch.scored) for batch in batches)}, {digest.hexdigest()[:24]}"


def _is_live(spec: Spec) -> bool:
    """Whether the agent is the caller's own object, which has no fingerprint."""
    return spec.innermost.player is not None and spec.innermost.kind.is_user_code


def _without_delivery(spec_text: str) -> list[str]:
    parts = re.split("[,:]", spec_text)
    return [part for part in parts if part.partition("=")[0].strip() not in _DELIVERY_OPTIONS]


def _part_name(numbers: range) -> str:
    return f"part-{numbers.start}-{numbers.stop}.safetensors"


def _save_moves(path: Path, moves: GradedMoves) -> None:
    header = {"size": moves.size, "value_meaning": moves.value_meaning}
    arrays = {name: moves.rows[name] for name in GRADED_MOVE.names or ()}
    files.write_tensors(
        path, arrays, {"format": _MOVES_FORMAT, "version": _MOVES_VERSION, **header}
    )


def _load_moves(path: Path) -> GradedMoves:
    arrays, stored = files.read_tensors(path, _MOVES_FORMAT, _MOVES_VERSION, GRADES.remedy)
    header = files.checked(path, stored, _MovesHeader, GRADES.remedy)
    rows = np.zeros(np.size(arrays.get("game", ())), GRADED_MOVE)
    forms = {name: (rows[name].dtype, rows[name].shape) for name in GRADED_MOVE.names or ()}
    files.require_arrays(path, arrays, GRADES.remedy, **forms)
    for name, array in arrays.items():
        rows[name] = array
    return GradedMoves(header["size"], rows, header["value_meaning"])


def _csv_rows(name: str, moves: GradedMoves) -> Iterator[list[object]]:
    agent, are_tactics = files.as_cell(name), moves.are_tactics
    for row, position, loss in zip(moves.rows, moves.positions, moves.losses, strict=True):
        move = MOVE_TEXTS[moves.size][row["move"]] if row["legal"] else ""
        value = "" if math.isnan(row["value"]) else f"{row['value']:.4f}"
        cells = [agent, position, position.empties, move, row["legal"]]
        if are_tactics:
            yield [*cells, "", True, value, "", row["game"], bool(row["found"])]
        else:
            lost, best = (as_discs(each, row["exact"]) for each in (loss, row["best_score"]))
            yield [*cells, lost, row["exact"], value, best, row["game"]]
