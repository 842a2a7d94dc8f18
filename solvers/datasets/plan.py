"""What a dataset is to hold: everything that decides its rows, checked before any work starts."""

import functools
import hashlib
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from othello_env._runtime.runs import Fingerprints, file_digest
from othello_env._runtime.settings import checked_settings
from othello_env.envs.opponents import resolve_fingerprint
from othello_env.errors import InputError, excerpt, require_int
from othello_env.formats.origin import files_in
from othello_env.game.position import Position
from othello_env.game.squares import MAX_SOLVED_EMPTIES, board_name
from othello_env.game.tokens import SQUARES, Vocabulary, vocabulary_of
from solvers.limits import DATASET_EXACT, MAX_DEPTH, Limit

MAX_SHARD_SIZE = 2**21
MAX_SHARDS = 10**5
ESTIMATES = "the estimates"  # their name among a folder's fingerprints
TOKEN_FILE = ".npy"
# Rises whenever the same plan would give other rows, so that no folder mixes two samplers.
SAMPLER_VERSION = 1

_SHARD_SECONDS = 30
_SIX_TABLE = 27  # from so many empties, the opening table of 6x6 has every move's score
_PROBE_DEPTH = 6
_RANGE = re.compile(r"\s*(\d{1,3})\s*(?:(?:-|\u2013|\.\.|:)\s*(\d{1,3})\s*)?", re.ASCII)

_Amount = Annotated[int, Meta(ge=1, le=10**11)] | Literal["all"] | None
_Fraction = Annotated[float, Meta(ge=0, le=1)]
_Solved = Annotated[int, Meta(ge=0, le=MAX_SOLVED_EMPTIES)]


class DatasetOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The settings that are plain flags of `othello dataset`."""

    size: Literal[4, 6, 8] = 8
    """The board's size."""
    depth: Annotated[int, Meta(ge=1, le=MAX_DEPTH)] | None = None
    """Estimate what is not solved, by a search of N plies."""
    exact_at: _Solved | None = None
    """With a depth: solve positions from N empties, by default depth + 8 within 12-30."""
    per_game: Annotated[int, Meta(ge=1, le=128)] | None = None
    """The most positions from one game: by default 1 from the built-in player, or else all."""
    tokens: Literal["othello-gpt", "squares"] | None = None
    """The tokens of whole games and .npy files: by default othello-gpt on 8x8, or else squares."""
    plies: bool = False
    """With whole games: store each ply's board too."""
    solve_at: _Solved = 0
    """With whole games: store the plies, and solve them from N empties."""
    explore: _Fraction = 0.05
    """In play, the chance of a random move."""
    opening_plies: Annotated[int, Meta(ge=0, le=60)] = 6
    """In play, the random moves that begin a game."""
    validation: _Fraction = 0.1
    """The validation split's fraction."""
    test: _Fraction = 0.1
    """The test split's fraction."""
    shard_size: Annotated[int, Meta(ge=1, le=MAX_SHARD_SIZE)] | None = None
    """The rows between checkpoints: by default, to suit their number and cost."""
    seed: Annotated[int, Meta(ge=0)] = 0
    """Fixes the games and the splits."""


class Plan(DatasetOptions, frozen=True, kw_only=True):
    """A dataset's settings. Its games come from `files`, from `agent` or the built-in player."""

    positions: _Amount = None
    games: _Amount = None
    empties: Any = None  # a pair, whose bounds depend on the other settings
    agent: str | None = None
    files: tuple[str, ...] = ()

    @classmethod
    def checked(cls, settings: Mapping[str, Any]) -> "Plan":
        """The plan of some settings, or an error that names the bad one."""
        if isinstance(settings.get("files"), Iterator):
            settings = {**settings, "files": list(settings["files"])}
        return cls(**checked_settings(cls, settings))

    def __post_init__(self) -> None:
        if (self.positions is None) == (self.games is None):
            raise InputError("give either positions or games, as a number")
        if self.agent is not None and self.files:
            raise InputError("the source is one agent or any number of files, not both")
        if self.count is None and not self.files:
            raise InputError(f"all {self.kind} needs a file as the source: play has no end")
        if self.validation + self.test > 1:
            raise InputError("the validation and test fractions add up to more than 1")
        if self.exact_at is not None and (self.depth is None or self.kind == "games"):
            raise InputError("exact_at belongs to positions with a depth; games take solve_at")
        if self.kind == "positions":
            self._check_positions()
        elif self.per_game is not None:
            raise InputError("per_game belongs to positions; give positions, not games")
        if self.uses_tokens:
            vocabulary_of(self.size, self.tokens)
        if (self.count or 0) > MAX_SHARDS * self.rows_per_shard:
            raise InputError(f"that makes over {MAX_SHARDS:,} shards; choose a larger shard size")

    def _check_positions(self) -> None:
        if self.plies or self.solve_at or (self.tokens == SQUARES and not self.uses_tokens):
            raise InputError("plies, solve_at and tokens belong to whole games, not to positions")
        if self.empties is None:
            return
        if not isinstance(self.empties, tuple | list) or len(self.empties) != 2:
            raise InputError(f"empties must be a pair like (10, 14), not {excerpt(self.empties)}")
        most, advice = self.size**2 - 4, f" on {board_name(self.size)}"
        if self.depth is None and most > MAX_SOLVED_EMPTIES:
            most, advice = MAX_SOLVED_EMPTIES, "; a depth gives estimates for more"
        try:
            low, high = (require_int("empties", end, 1, most) for end in self.empties)
        except InputError as error:
            raise InputError(f"{error}{advice}") from None
        if low > high:
            raise InputError(f"the range of empties {low}-{high} is empty; write {high}-{low}")

    @property
    def kind(self) -> str:
        """What a row is: "positions" or "games"."""
        return "games" if self.positions is None else "positions"

    @property
    def count(self) -> int | None:
        """The rows wanted, or None for all that the files hold."""
        amount = getattr(self, self.kind)
        return None if amount == "all" else int(amount)

    @property
    def empties_range(self) -> tuple[int, int]:
        """The fewest and the most empties of the positions."""
        low, high = self.empties or ((1, 12) if self.size == 4 else (10, 14))
        return int(low), int(high)

    @property
    def solved_from(self) -> int:
        """The most empties of a position that is solved."""
        if self.kind == "games":
            has_no_evaluator = self.size == 4 and self.depth is not None
            return self.solve_at or (12 if has_no_evaluator else 0)
        if self.depth is None:
            return MAX_SOLVED_EMPTIES
        limit = Limit(self.depth, exact_at=self.exact_at).solving_at_least(DATASET_EXACT)
        return limit.solves_from(self.size)

    @property
    def limit(self) -> Limit:
        """How positions are labelled."""
        return Limit(self.depth or 0, exact_at=self.solved_from)

    @property
    def has_plies(self) -> bool:
        """Whether whole games carry each ply's board."""
        return self.kind == "games" and bool(self.plies or self.solve_at or self.depth)

    @property
    def uses_tokens(self) -> bool:
        return self.kind == "games" or any(file.endswith(TOKEN_FILE) for file in self.files)

    @property
    def vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.size, self.tokens)

    @property
    def rows_per_game(self) -> int:
        """The most rows that one game gives."""
        # The built-in player's games are nearly free, so its rows need not be related.
        is_built_in = self.agent is None and not self.files
        return self.per_game or (1 if self.kind == "games" or is_built_in else 128)

    @property
    def seconds_per_row(self) -> float:
        """A rough cost of labelling. Stored datasets resume on the shard sizes that it gives."""
        search = 0.0 if self.depth is None else 4e-5 * 1.7**self.depth

        def cost(empties: int) -> float:
            if empties > self.solved_from:
                return search
            return 0 if self.size == 6 and empties >= _SIX_TABLE else 2e-4 * 2.0 ** (empties - 10)

        if self.kind == "games":
            plies = self.size**2 - 4
            hardest = min(self.solved_from, _SIX_TABLE - 1 if self.size == 6 else plies)
            costs = [cost(hardest) + search * plies / 4]
        else:
            low, high = self.empties_range
            costs = [cost(empties) for empties in range(low, high + 1)]
        return sum(costs) / len(costs) + (3e-5 if self.plies else 3e-6)

    @property
    def rows_per_shard(self) -> int:
        """Few enough that a crash loses little, and enough that the files stay few."""
        if self.shard_size is not None:
            return self.shard_size
        rows = min(_SHARD_SECONDS / self.seconds_per_row, 2**13 if self.has_plies else 2**16)
        if self.count is not None:
            rows = max(min(rows, max(self.count / 8, 64)), self.count / 2000)
        return min(math.ceil(rows), MAX_SHARD_SIZE)

    def parameters(self) -> dict[str, Any]:
        """The manifest's record. Files are known by their content, so they may be moved."""
        record = {self.kind: getattr(self, self.kind), "size": self.size}
        if self.kind == "games":
            record.update(plies=self.has_plies, solve_at=self.solved_from)
        else:
            record.update(empties=self.empties_range, per_game=self.rows_per_game)
        if self.depth is not None:
            record.update(depth=self.depth)
            if self.kind == "positions":
                record.update(exact_at=self.solved_from)
        if self.uses_tokens and self.vocabulary.name == SQUARES:
            record.update(tokens=SQUARES)
        if self.files:
            paths = (path for file in self.files for path in files_in(Path(file)))
            record.update(source_sha256=[file_digest(path) for path in paths])
        else:
            record.update(source=self.agent, explore=self.explore, opening_plies=self.opening_plies)
        record.update(validation=self.validation, test=self.test, seed=self.seed)
        return record | {"shard_size": self.rows_per_shard, "sampler": SAMPLER_VERSION}

    def fingerprints(self) -> Fingerprints:
        """What decides the games and the estimates, beside the parameters."""
        fingerprints = estimate_fingerprints(self.size, self.depth)
        if self.agent is not None:
            fingerprints[self.agent] = resolve_fingerprint(self.agent, self.size)
        return fingerprints


def estimate_fingerprints(size: int, depth: int | None) -> Fingerprints:
    """What decides the estimates, if there are any, beside their depth."""
    return {} if depth is None else {ESTIMATES: _search_fingerprint(size)}


@functools.cache
def _search_fingerprint(size: int) -> dict[str, str]:
    """The weights' digest, and that of a few searches, which shows a change of the code."""
    from solvers.estimates import estimate_batch
    from solvers.evaluator.weights import default_file

    line = [Position.initial(size)]
    while moves := line[-1].legal_moves():
        line.append(line[-1].play(moves[len(line) % len(moves)]))
    scores = estimate_batch(line[:-1:6], _PROBE_DEPTH, exact_at=0, all_moves=True).move_scores
    assert scores is not None
    search = {"search": hashlib.sha256(np.nan_to_num(scores).astype("<f4").tobytes()).hexdigest()}
    weights = default_file(size)
    return search if weights is None else {"pattern weights": file_digest(weights), **search}


def parse_empties(text: str) -> tuple[int, int]:
    """Read a range of empties such as `10-14`, or one number."""
    match = _RANGE.fullmatch(text)
    if match is None:
        raise InputError(f"{excerpt(text)} is not a range of empties: expected 10-14, or 12")
    return int(match[1]), int(match[2] or match[1])
