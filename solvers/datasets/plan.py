"""What a dataset is to hold: everything that decides its rows, checked before any work starts."""

import math
import numbers
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from othello_env._runtime.runs import Fingerprints, file_digest
from othello_env.envs.opponents import resolve_fingerprint
from othello_env.errors import InputError, excerpt, require_int
from othello_env.game.squares import MAX_SOLVED_EMPTIES, board_name, require_size
from solvers.datasets.estimator import estimator_fingerprints
from solvers.datasets.vocabularies import OTHELLO_GPT, require_vocabulary
from solvers.limits import DATASET_EXACT, suited_empties

ALL = "all"
MAX_ROWS = 10**11
MAX_SHARD_SIZE = 2**21
MAX_SHARDS = 10**5
MAX_DEPTH = 60
# Rises whenever the same plan would give other rows, so that no folder mixes two samplers.
SAMPLER_VERSION = 1

# The manifest leaves these out at their defaults, so that the first release can still resume it.
LATER_PARAMETERS = {"size": 8, "depth": None, "exact_at": None, "tokens": OTHELLO_GPT}

_SHARD_SECONDS = 30
_SIX_TABLE = 27  # from so many empties, the opening table of 6x6 has every move's score
_RANGE = re.compile(r"\s*(\d{1,3})\s*(?:(?:-|\u2013|\.\.|:)\s*(\d{1,3})\s*)?", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The parameters of a dataset. Give `positions` or `games`; with `files`, either may be "all".

    The games come from `files`, from the agent spec `source`, or from the built-in player.
    """

    positions: int | str | None = None
    games: int | str | None = None
    empties: tuple[int, int] = (10, 14)
    per_game: int | None = None
    plies: bool = False
    solve_at: int = 0
    source: str | None = None
    files: tuple[Path, ...] = ()
    explore: float = 0.05
    opening_plies: int = 6
    validation: float = 0.1
    test: float = 0.1
    seed: int = 0
    shard_size: int | None = None
    size: int = 8
    depth: int | None = None
    exact_at: int | None = None
    tokens: str = OTHELLO_GPT

    def __post_init__(self) -> None:
        self._check_amount()
        self._check_labels()
        require_int("opening_plies", self.opening_plies, 0, 60)
        require_int("seed", self.seed, 0)
        if self.per_game is not None:
            require_int("per_game", self.per_game, 1, 128)
        if self.shard_size is not None:
            require_int("shard_size", self.shard_size, 1, MAX_SHARD_SIZE)
        if (self.count or 0) > MAX_SHARDS * self.rows_a_shard:
            raise InputError(f"that makes over {MAX_SHARDS:,} shards; choose a larger shard size")
        for name in ("explore", "validation", "test"):
            fraction = getattr(self, name)
            if not (isinstance(fraction, numbers.Real) and 0 <= float(fraction) <= 1):
                raise InputError(f"{name} must be a fraction from 0 to 1, not {excerpt(fraction)}")
        if self.validation + self.test > 1:
            raise InputError("the validation and test fractions add up to more than 1")

    def _check_amount(self) -> None:
        if (self.positions is None) == (self.games is None):
            raise InputError("give either positions or games, as a number")
        if self.source is not None and self.files:
            raise InputError("the source is one agent or any number of files, not both")
        amount = getattr(self, self.kind)
        if amount != ALL:
            require_int(self.kind, amount, 1, MAX_ROWS)
        elif not self.files:
            raise InputError(f"all {self.kind} needs a file as the source: play has no end")
        if self.kind == "positions" and (self.plies or self.solve_at):
            raise InputError("plies and solve_at belong to whole games; give games, not positions")
        if self.kind == "games" and self.per_game is not None:
            raise InputError("per_game belongs to positions; give positions, not games")

    def _check_labels(self) -> None:
        require_size(self.size)
        require_int("solve_at", self.solve_at, 0, MAX_SOLVED_EMPTIES)
        if self.depth is not None:
            require_int("depth", self.depth, 1, MAX_DEPTH)
        if self.exact_at is not None:
            require_int("exact_at", self.exact_at, 0, MAX_SOLVED_EMPTIES)
            if self.depth is None or self.kind == "games":
                raise InputError("exact_at belongs to positions with a depth; games take solve_at")
        if self.kind == "games":
            require_vocabulary(self.tokens, self.size)
        elif self.tokens != OTHELLO_GPT:
            raise InputError("tokens belong to whole games; give games, not positions")
        else:
            self._check_empties()

    def _check_empties(self) -> None:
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
    def solved_from(self) -> int:
        """The most empties of a position that is solved."""
        if self.kind == "games":
            return self.solve_at
        if self.depth is None:
            return MAX_SOLVED_EMPTIES
        suited = max(suited_empties(self.depth), DATASET_EXACT)
        return suited if self.exact_at is None else self.exact_at

    @property
    def kind(self) -> str:
        """What a row is: "positions" or "games"."""
        return "games" if self.positions is None else "positions"

    @property
    def count(self) -> int | None:
        """The rows wanted, or None for all that the files hold."""
        amount = getattr(self, self.kind)
        return None if amount == ALL else int(amount)

    @property
    def rows_a_game(self) -> int:
        """The most rows that one game gives."""
        if self.per_game is not None:
            return self.per_game
        # The built-in player's games are nearly free, so its rows need not be related.
        built_in = self.source is None and not self.files
        return 1 if self.kind == "games" or built_in else 128

    @property
    def seconds_a_row(self) -> float:
        """A rough cost of labelling, which sizes shards and tasks."""
        search = 0.0 if self.depth is None else 4e-5 * 1.7**self.depth

        def cost(empties: int) -> float:
            if empties > self.solved_from:
                return search
            return 2e-4 * 2.0 ** (empties - 10) * (self.size != 6 or empties < _SIX_TABLE)

        if self.kind == "games":
            plies = self.size**2 - 4
            hardest = min(self.solve_at, _SIX_TABLE - 1 if self.size == 6 else plies)
            costs = [cost(hardest) + search * plies / 4]
        else:
            costs = [cost(empties) for empties in range(self.empties[0], self.empties[1] + 1)]
        return sum(costs) / len(costs) + (3e-5 if self.plies else 3e-6)

    @property
    def rows_a_shard(self) -> int:
        """Few enough that a crash loses little, and enough that the files stay few."""
        if self.shard_size is not None:
            return self.shard_size
        rows = min(_SHARD_SECONDS / self.seconds_a_row, 2**13 if self.has_plies else 2**16)
        if self.count is not None:
            rows = max(min(rows, max(self.count / 8, 64)), self.count / 2000)
        return min(math.ceil(rows), MAX_SHARD_SIZE)

    @property
    def has_plies(self) -> bool:
        """Whether whole games carry each ply's board."""
        return self.plies or self.solve_at > 0 or (self.kind == "games" and self.depth is not None)

    def parameters(self) -> dict[str, Any]:
        """The manifest's record. Files are known by their content, so they may be moved."""
        if self.kind == "games":
            rows: dict[str, Any] = {"plies": self.has_plies, "solve_at": self.solve_at}
        else:
            rows = {"empties": self.empties, "per_game": self.rows_a_game}
        if self.files:
            source: dict[str, Any] = {"source_sha256": [file_digest(file) for file in self.files]}
        else:
            source = {
                "source": self.source,
                "explore": self.explore,
                "opening_plies": self.opening_plies,
            }
        later = {name: getattr(self, name) for name in LATER_PARAMETERS}
        if self.kind == "positions" and self.depth is not None:
            later["exact_at"] = self.solved_from
        return {
            self.kind: getattr(self, self.kind),
            **rows,
            **{name: value for name, value in later.items() if value != LATER_PARAMETERS[name]},
            **source,
            "validation": self.validation,
            "test": self.test,
            "seed": self.seed,
            "shard_size": self.rows_a_shard,
            "sampler": SAMPLER_VERSION,
        }

    def fingerprints(self) -> Fingerprints:
        """What the source's spec does not say of it, nor the depth of the estimates."""
        prints = estimator_fingerprints(self.size, self.depth)
        if self.source is not None:
            prints[self.source] = resolve_fingerprint(self.source, self.size)
        return prints


def parse_empties(text: str) -> tuple[int, int]:
    """Read a range of empties such as `10-14`, or one number."""
    match = _RANGE.fullmatch(text)
    if match is None:
        raise InputError(f"{excerpt(text)} is not a range of empties: expected 10-14, or 12")
    return int(match[1]), int(match[2] or match[1])
