"""The folder of a run, from which it resumes after any stop. Rounds are numbered from 1 in it.

run.json                    parameters, and the report of each finished round
games-R-C.safetensors       chunk C of round R's games; in version 1, their boards and labels
round-R.safetensors         the weights after round R; fit-R.safetensors has their parameters
weights.safetensors         the latest weights
"""

import dataclasses
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from othello_env._runtime.files import checked, read_tensors, require_arrays, write_tensors
from othello_env._runtime.runs import FolderFormat
from othello_env.errors import InputError
from othello_env.game.boards import Boards
from solvers.evaluator.fitting.descent import Learner
from solvers.evaluator.fitting.games import Games, labelled, plies_of
from solvers.evaluator.fitting.regression import parameter_map
from solvers.evaluator.fitting.selfplay import AnyRound, Round
from solvers.evaluator.network import EMPTIES, HEAD_SIZE, UNITS, row_count
from solvers.evaluator.shapes import PHASES_OF
from solvers.evaluator.weights import Weights

_REMEDY = "Train into a new folder."
RUN = FolderFormat("run.json", "othello-patterns-run", 2, _REMEDY)
_HEADER = {"format": RUN.name, "version": RUN.version}
_CHUNK_GAMES = 5_000

Chunk = tuple[int, range]  # a round's number, and some of its games


@dataclasses.dataclass
class _Defaults:
    size: int = 8


class _Report(TypedDict):
    round: int
    games: int
    held_out_rmse: dict[str, float]


class _Record(TypedDict):
    cpu_seconds: Annotated[float, Meta(ge=0, lt=1e12)]
    rounds: list[_Report]


class RunFolder:
    """A run's files, and the processor time spent on them. Methods number rounds from 0.

    A run that was begun with the tables' rounds alone, as all of version 1 were, ends with them.
    """

    def __init__(self, path: Path, rounds: Sequence[AnyRound], seed: int, size: int = 8) -> None:
        self._path, self._clock = path, time.process_time()
        self.rounds, self.size = rounds, size
        if _was_begun_without_network(path):
            self.rounds = [each for each in rounds if isinstance(each, Round)]
        parameters = {"seed": seed, "rounds": [dataclasses.asdict(each) for each in self.rounds]}
        parameters["size"] = size
        stored = RUN.reopen(path, parameters, _Defaults) or {"cpu_seconds": 0.0, "rounds": []}
        self.record: dict[str, Any] = {"parameters": parameters}
        self.record |= checked(path / RUN.manifest, stored, _Record, _REMEDY)
        done = [report["round"] - 1 for report in self.record["rounds"]]
        if done != list(range(len(self.rounds)))[: len(done)]:
            raise InputError(f"{path / RUN.manifest} is damaged: it has other rounds. {_REMEDY}")
        self.save()

    def save(self, remote_seconds: float = 0) -> None:
        """Write the record, with the processor time up to now and any that other machines spent."""
        before, self._clock = self._clock, time.process_time()
        spent = self._clock - before + remote_seconds
        self.record["cpu_seconds"] = round(self.record["cpu_seconds"] + spent, 1)
        RUN.write(self._path, self.record)

    def chunks(self, number: int) -> list[Chunk]:
        """The parts in which a round is played and stored."""
        games = range(self.rounds[number].games)
        return [(number, games[first : first + _CHUNK_GAMES]) for first in games[::_CHUNK_GAMES]]

    def missing_chunks(self, number: int) -> list[Chunk]:
        """Those that have still to be played."""
        return [chunk for chunk in self.chunks(number) if not self._chunk_file(chunk).exists()]

    def save_games(self, chunk: Chunk, games: Games) -> None:
        """Store one chunk."""
        write_tensors(self._chunk_file(chunk), games._asdict(), _HEADER)

    def games(self, chunks: Iterable[Chunk]) -> tuple[Boards, NDArray[np.float32]]:
        """The boards and labels of some chunks, in the shapes that `labelled` gives."""
        boards, labels = zip(*map(self._read_chunk, chunks), strict=True)
        return np.concatenate(boards, axis=1), np.concatenate(labels, axis=1)

    def weights(self, number: int) -> Weights:
        """The weights after a round."""
        return Weights.load(self._file("round", number))

    def table_fit(self, number: int) -> NDArray[np.float32]:
        """The tables' parameters after a round, (phases, parameters)."""
        shape = PHASES_OF[self.size], parameter_map(self.size).shape[1]
        return self._read_fit(number, parameters=shape)["parameters"]

    def learner(self, number: int) -> Learner:
        """The network after a round."""
        rows, heads = row_count(), (len(EMPTIES), HEAD_SIZE)
        return Learner(**self._read_fit(number, rows=(rows, UNITS), history=(rows,), heads=heads))

    def finish_round(
        self, report: dict[str, Any], weights: Weights, fit: Mapping[str, NDArray[np.float32]]
    ) -> None:
        """Store the next round's results. The record comes last, since it says that they exist."""
        number = len(self.record["rounds"])
        write_tensors(self._file("fit", number), fit, _HEADER)
        weights.save(self._file("round", number))
        weights.save(self._path / "weights.safetensors")
        self.record["rounds"].append(report)
        self.save()

    def _read_chunk(self, chunk: Chunk) -> tuple[Boards, NDArray[np.float32]]:
        (number, games), path = chunk, self._chunk_file(chunk)
        shape = (plies_of(self.size), len(games))
        arrays, header = read_tensors(path, RUN.name, RUN.version, _REMEDY)
        if header["version"] == 1:
            forms = {"boards": (np.uint64, (*shape, 2)), "labels": (np.float32, shape)}
            require_arrays(path, arrays, _REMEDY, **forms)
            # The fit's kernels would index past their tables.
            if (arrays["boards"][..., 0] & arrays["boards"][..., 1]).any():
                raise InputError(f"{path} has discs of both sides on one square. {_REMEDY}")
            return arrays["boards"], arrays["labels"]
        dtypes = {"squares": np.int8, "values": np.int16, "followed": np.bool_}
        require_arrays(path, arrays, _REMEDY, **{name: (dtypes[name], shape) for name in dtypes})
        try:
            return labelled(Games(**arrays), self.rounds[number].carry, self.size)
        except InputError as error:
            raise InputError(f"{path}: {error}. {_REMEDY}") from None

    def _read_fit(self, number: int, **shapes: tuple[int, ...]) -> dict[str, NDArray[np.float32]]:
        path = self._file("fit", number)
        arrays, _ = read_tensors(path, RUN.name, RUN.version, _REMEDY)
        require_arrays(
            path, arrays, _REMEDY, **{name: (np.float32, shapes[name]) for name in shapes}
        )
        return arrays

    def _chunk_file(self, chunk: Chunk) -> Path:
        number, games = chunk
        return self._path / f"games-{number + 1}-{games.start // _CHUNK_GAMES}.safetensors"

    def _file(self, kind: str, number: int) -> Path:
        return self._path / f"{kind}-{number + 1}.safetensors"


def _was_begun_without_network(path: Path) -> bool:
    if not (path / RUN.manifest).exists():
        return False
    begun = checked(path / RUN.manifest, RUN.read(path).get(RUN.key), dict[str, Any], _REMEDY)
    rounds = checked(path / RUN.manifest, begun.get("rounds"), list[dict[str, Any]], _REMEDY)
    return all("iterations" in each for each in rounds)
