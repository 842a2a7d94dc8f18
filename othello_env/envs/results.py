"""What a batch of episodes shows and returns."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from othello_env.envs.spaces import in_form

LaneMask: TypeAlias = NDArray[np.bool_]


class InfoColumns(NamedTuple):
    """Entries of `info` that only some lanes have. The arrays hold zeros for the others."""

    lanes: LaneMask
    columns: dict[str, NDArray[Any]]

    def of(self, lane: int) -> dict[str, Any]:
        """One lane's entries, as plain Python values where they are scalars."""
        if not self.lanes[lane]:
            return {}
        return {
            key: column.item(lane) if column.ndim == 1 else column[lane].copy()
            for key, column in self.columns.items()
        }

    def within(self, chosen: LaneMask) -> "InfoColumns":
        """The entries of the chosen lanes alone."""
        kept = self.lanes & chosen
        lanes = kept.nonzero()[0]
        columns = {}
        for key, column in self.columns.items() if len(lanes) else ():
            columns[key] = np.zeros(column.shape, column.dtype)
            columns[key][lanes] = column[lanes]
        return InfoColumns(kept, columns)


class View(NamedTuple):
    """What the caller sees of every lane. The arrays are fresh."""

    observations: NDArray[np.int8]
    masks: NDArray[np.int8]
    black_to_move: NDArray[np.bool_]

    def shown(self, form: str, lane: int | None = None) -> Any:
        """Every lane's observation, or a copy of one lane's."""
        if lane is None:
            return in_form(form, self.observations, self.masks)
        return in_form(form, self.observations[lane].copy(), self.masks[lane])

    def info(self, everywhere: LaneMask) -> InfoColumns:
        """The entries of `info` that every lane has."""
        return InfoColumns(
            everywhere, {"action_mask": self.masks, "black_to_move": self.black_to_move}
        )


class StepResult(NamedTuple):
    """What a step brought. The arrays are fresh."""

    rewards: NDArray[np.float64]
    ended: LaneMask
    info: list[InfoColumns]
