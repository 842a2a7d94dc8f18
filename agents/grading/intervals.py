"""95% intervals for rates and means."""

import math
from typing import NamedTuple

from scipy.special import ndtri, stdtrit

UPPER_TAIL = 0.975
# Losses that are all alike show no variance, so one that is this many discs away is imagined.
_IMAGINED_LOSS = 4


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


def wilson(count: int, total: int) -> Estimate:
    """The rate of an event in independent games, with Wilson's interval."""
    z = float(ndtri(UPPER_TAIL))
    rate = count / total
    centre = (count + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(count * (1 - rate) + z * z / 4) / (total + z * z)
    return Estimate(rate, max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach)))


def mean_loss(total: float, squares: float, count: int) -> Estimate:
    """The mean of independent losses, from their sum and their squares', with Student's t."""
    mean = total / count
    variance = (squares - total * mean + _IMAGINED_LOSS**2) / count
    reach = float(stdtrit(count, UPPER_TAIL)) * math.sqrt(variance / count)
    return Estimate(mean, max(0.0, mean - reach), mean + reach)
