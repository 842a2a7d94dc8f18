"""The constants of the exact search that differ with the board's size."""

from typing import NamedTuple

import numpy as np


class Tuning(NamedTuple):
    """6x6 has fewer moves and a surer evaluator. Its own values save it a quarter of its time."""

    # With fewer empties, a search of the children costs more than its better order saves.
    searched_from: int
    # The expense of a child that offsets a disc of its value.
    per_disc: int
    # The empties from which a selective pass saves more than it costs.
    passes_from: int


TUNING_FIELDS = np.dtype([(name, np.int64) for name in Tuning._fields])
_SMALL = Tuning(searched_from=18, per_disc=32, passes_from=17)
TUNING = {8: Tuning(searched_from=16, per_disc=13, passes_from=15), 6: _SMALL, 4: _SMALL}
