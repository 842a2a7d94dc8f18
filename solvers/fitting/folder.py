"""The folder of a run, from which it resumes after any stop. Rounds are numbered from 1 in it.

run.json                    parameters, and the report of each finished round
games-R-C.safetensors       chunk C of round R's labelled games
round-R.safetensors         the weights after round R; fit-R.safetensors has their parameters
weights.safetensors         the latest weights
"""

import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from othello_env.errors import InputError
from othello_env.game.boards import Boards
from othello_env.storage import checked
from othello_env.tensors import read_tensors, require_arrays, write_tensors
from othello_env.work.folders import FolderFormat
from solvers.fitting.fitting import parameter_map
from solvers.fitting.selfplay import PLIES, Round
from solvers.patterns.shapes import PHASES
from solvers.patterns.weights import Weights

_REMEDY = "Train into a new folder."
RUN = FolderFormat("run.json", "othello-patterns-run", 1, _REMEDY)
_HEADER = {"format": RUN.name, "version": RUN.version}
_CHUNK_GAMES = 5_000


class _Report(TypedDict):
    round: int
    games: int
    held_out_rmse: dict[str, float]


class _Record(TypedDict):
    cpu_seconds: Annotated[float, Meta(ge=0, lt=1e12)]
    rounds: list[_Report]


class RunFolder:
    """A run's files, and the processor time spent on them. Methods number rounds from 0."""

    def __init__(self, path: Path, rounds: Sequence[Round], seed: int) -> None:
        self._path, self._rounds, self._clock = path, rounds, time.process_time()
        parameters = {"seed": seed, "rounds": [dataclasses.asdict(each) for each in rounds]}
        stored = RUN.reopen(path, parameters, Round) or {"cpu_seconds": 0.0, "rounds": []}
        self.record: dict[str, Any] = {"parameters": parameters}
        self.record |= checked(path / RUN.manifest, stored, _Record, _REMEDY)
        done = [report["round"] - 1 for report in self.record["rounds"]]
        if done != list(range(len(rounds)))[: len(done)]:
            raise InputError(f"{path / RUN.manifest} is damaged: it has other rounds. {_REMEDY}")
        self.save()

    def save(self) -> None:
        """Write the record, with the processor time up to now."""
        before, self._clock = self._clock, time.process_time()
        self.record["cpu_seconds"] = round(self.record["cpu_seconds"] + self._clock - before, 1)
        RUN.write(self._path, self.record)

    def missing_chunks(self, number: int) -> list[range]:
        """The games of a round that have still to be played."""
        return [games for games in self._chunks(number) if not self._chunk(number, games).exists()]

    def save_games(
        self, number: int, games: range, boards: Boards, labels: NDArray[np.float32]
    ) -> None:
        """Store one chunk."""
        write_tensors(self._chunk(number, games), {"boards": boards, "labels": labels}, _HEADER)

    def games(self, numbers: Sequence[int]) -> tuple[Boards, NDArray[np.float32]]:
        """The boards and labels of whole rounds, in the shapes that `play_games` gives."""
        boards, labels = [], []
        for number in numbers:
            for games in self._chunks(number):
                path, shape = self._chunk(number, games), (PLIES, len(games))
                chunk = _read(path, boards=(np.uint64, (*shape, 2)), labels=(np.float32, shape))
                # The fit's kernels would index past their tables.
                if (chunk["boards"][..., 0] & chunk["boards"][..., 1]).any():
                    raise InputError(f"{path} has discs of both sides on one square. {_REMEDY}")
                boards.append(chunk["boards"])
                labels.append(chunk["labels"])
        return np.concatenate(boards, axis=1), np.concatenate(labels, axis=1)

    def weights(self, number: int) -> Weights:
        """The weights after a round."""
        return Weights.load(self._file("round", number))

    def fit(self, number: int) -> NDArray[np.float32]:
        """The parameters after a round, (PHASES, parameters)."""
        shape = (PHASES, parameter_map().shape[1])
        return _read(self._file("fit", number), parameters=(np.float32, shape))["parameters"]

    def finish_round(self, report: dict[str, Any], weights: Weights, fit: NDArray[Any]) -> None:
        """Store the next round's results. The record comes last, since it says that they exist."""
        number = len(self.record["rounds"])
        write_tensors(self._file("fit", number), {"parameters": fit.astype(np.float32)}, _HEADER)
        weights.save(self._file("round", number))
        weights.save(self._path / "weights.safetensors")
        self.record["rounds"].append(report)
        self.save()

    def _chunks(self, number: int) -> list[range]:
        games = range(self._rounds[number].games)
        return [games[first : first + _CHUNK_GAMES] for first in games[::_CHUNK_GAMES]]

    def _chunk(self, number: int, games: range) -> Path:
        return self._path / f"games-{number + 1}-{games.start // _CHUNK_GAMES}.safetensors"

    def _file(self, kind: str, number: int) -> Path:
        return self._path / f"{kind}-{number + 1}.safetensors"


def _read(path: Path, **forms: tuple[Any, tuple[int, ...]]) -> dict[str, NDArray[Any]]:
    arrays, _ = read_tensors(path, RUN.name, RUN.version, _REMEDY)
    require_arrays(path, arrays, _REMEDY, **forms)
    return arrays
