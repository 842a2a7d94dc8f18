"""The folder of a run, from which it resumes after any stop. Rounds are numbered from 1 in it.

run.json                    parameters, and the report of each finished round
games-R-C.safetensors       chunk C of round R's games; in version 1, their boards and labels
round-R.safetensors         the weights after round R; fit-R.safetensors has their parameters
weights.safetensors         the latest weights

The parameters decide all the other files, so one that is missing or damaged is made again.
"""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TypedDict

import numpy as np
from msgspec import Meta

from othello_env._runtime.files import checked, read_tensors, require_arrays, write_tensors
from othello_env._runtime.runs import FolderFormat, Run
from othello_env.errors import InputError
from solvers.evaluator.fitting.selfplay import (
    AnyRound,
    Floats,
    Labelled,
    ValuedGames,
    plies_of,
    self_play,
)
from solvers.evaluator.weights import Weights

RUN = FolderFormat("run.json", "othello-patterns-run", 2, "Train into a new folder.")
LATEST = "weights.safetensors"
_HEADER = {"format": RUN.name, "version": RUN.version}
_CHUNK_GAMES = 5_000


class Chunk(NamedTuple):
    """Some of a round's games, which are played and stored together."""

    number: int  # the round's, from 0
    games: range

    @property
    def file(self) -> str:
        return f"games-{self.number + 1}-{self.games.start // _CHUNK_GAMES}.safetensors"

    def play(self, seed: int, plan: AnyRound, weights: Weights) -> ValuedGames:
        rng = np.random.default_rng([seed, self.number, self.games.start])
        return self_play(len(self.games), plan, weights, rng)


class _Report(TypedDict):
    round: int
    games: int
    held_out_rmse: dict[str, float]


class _Record(TypedDict):
    cpu_seconds: Annotated[float, Meta(ge=0, lt=1e12)]
    rounds: list[_Report]


class RunFolder:
    """A run's files, and the processor time spent on them. Methods number rounds from 0.

    `fit(folder, number)` makes a round's files, through `save_fit`.
    """

    def __init__(
        self, run: Run, rounds: Sequence[AnyRound], fit: Callable[["RunFolder", int], object]
    ) -> None:
        self._run, self._fit, self._clock = run, fit, time.process_time()
        self.rounds = rounds
        self.seed: int = run.manifest[RUN.key]["seed"]
        self.size: int = run.manifest[RUN.key].get("size", 8)
        path = run.folder / RUN.manifest
        stored = {"cpu_seconds": 0.0, "rounds": []} if run.is_new else run.manifest
        self.record: dict[str, Any] = checked(path, stored, _Record, RUN.remedy)
        done = [report["round"] - 1 for report in self.record["rounds"]]
        if done != list(range(len(rounds)))[: len(done)]:
            raise InputError(f"{path} is damaged: it has other rounds. {RUN.remedy}")
        self.save()

    def save(self, remote_seconds: float = 0) -> None:
        """Write the record, with the processor time up to now and any that other machines spent."""
        before, self._clock = self._clock, time.process_time()
        spent = self._clock - before + remote_seconds
        self.record["cpu_seconds"] = round(self.record["cpu_seconds"] + spent, 1)
        self._run.save(version=RUN.version, **self.record)

    def chunks(self, number: int) -> list[Chunk]:
        """The parts of a round."""
        games = range(self.rounds[number].games)
        return [Chunk(number, games[at : at + _CHUNK_GAMES]) for at in games[::_CHUNK_GAMES]]

    def save_games(self, chunk: Chunk, games: ValuedGames) -> None:
        write_tensors(self._run.folder / chunk.file, games._asdict(), _HEADER)

    def games(self, chunks: Iterable[Chunk]) -> Labelled:
        """The boards and labels of some chunks."""
        parts = [
            self._run.shard(chunk.file, partial(self._play, chunk), partial(self._read, chunk))
            for chunk in chunks
        ]
        boards, labels = zip(*parts, strict=True)
        return np.concatenate(boards, axis=1), np.concatenate(labels, axis=1)

    def player(self, number: int) -> Weights:
        """The weights that play a round, which are those fitted after the one before."""
        if number == 0:
            return Weights.zeros(self.size)
        name = f"round-{number}.safetensors"
        return self._run.shard(name, lambda _: self._fit(self, number - 1), Weights.load)

    def parameters(self, number: int, **shapes: tuple[int, ...]) -> dict[str, Floats]:
        """The floating-point parameters after a round, which must have these shapes."""

        def load(path: Path) -> dict[str, Floats]:
            arrays, _ = read_tensors(path, RUN.name, RUN.version, RUN.remedy)
            forms = {name: (np.float32, shape) for name, shape in shapes.items()}
            require_arrays(path, arrays, RUN.remedy, **forms)
            return arrays

        name = f"fit-{number + 1}.safetensors"
        return self._run.shard(name, lambda _: self._fit(self, number), load)

    def save_fit(self, number: int, weights: Weights, parameters: Mapping[str, Floats]) -> None:
        write_tensors(self._run.folder / f"fit-{number + 1}.safetensors", parameters, _HEADER)
        weights.save(self._run.folder / f"round-{number + 1}.safetensors")

    def _play(self, chunk: Chunk, _: Path) -> None:
        plan = self.rounds[chunk.number]
        self.save_games(chunk, chunk.play(self.seed, plan, self.player(chunk.number)))

    def _read(self, chunk: Chunk, path: Path) -> Labelled:
        shape = (plies_of(self.size), len(chunk.games))
        arrays, header = read_tensors(path, RUN.name, RUN.version, RUN.remedy)
        if header["version"] == 1:
            forms = {"boards": (np.uint64, (*shape, 2)), "labels": (np.float32, shape)}
            require_arrays(path, arrays, RUN.remedy, **forms)
            # The fit's kernels would index past their tables.
            if (arrays["boards"][..., 0] & arrays["boards"][..., 1]).any():
                raise InputError(f"{path} has discs of both sides on one square")
            return arrays["boards"], arrays["labels"]
        dtypes = {"squares": np.int8, "values": np.int16, "followed": np.bool_}
        require_arrays(path, arrays, RUN.remedy, **{name: (dtypes[name], shape) for name in dtypes})
        return ValuedGames(**arrays).labelled(self.rounds[chunk.number].td_lambda, self.size)


def was_begun_without_network(folder: Path) -> bool:
    """Whether a folder has the tables' rounds alone, as all of version 1 had."""
    if not (path := folder / RUN.manifest).is_file():
        return False
    begun = checked(path, RUN.read(folder).get(RUN.key), dict[str, Any], RUN.remedy)
    rounds = checked(path, begun.get("rounds"), list[dict[str, Any]], RUN.remedy)
    return all("iterations" in each for each in rounds)
