"""95% intervals for rates and means, where the moves of one game are not independent."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

UPPER_TAIL = 0.975
_Z = float(ndtri(UPPER_TAIL))
# Losses that are all alike show no variance, so one more is imagined, of this many discs.
_IMAGINED_LOSS = 4


class Interval(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float


class Clusters(NamedTuple):
    """Which of N observations belong together. Only the clusters are taken as independent."""

    labels: NDArray[np.intp]  # (N,), each one's cluster, from 0
    total: int  # the number of clusters
    distinct: int  # the number of observations that repeat no other


def wilson(count: float, total: float) -> Interval:
    """The rate of an event in independent games, with Wilson's interval."""
    rate = count / total
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * math.sqrt(count * (1 - rate) + _Z**2 / 4) / (total + _Z**2)
    return Interval(rate, max(0.0, min(rate, centre - reach)), min(1.0, max(rate, centre + reach)))


def rate_interval(hits: NDArray[Any], clusters: Clusters) -> Interval:
    """Wilson's interval at the effective sample size, as Korn and Graubard define that."""
    rate, variance = float(hits.mean()), _variance(_jackknife(hits, clusters))
    # At worst a cluster's observations all agree, and it counts as one.
    effective = len(hits) ** 2 / float((np.bincount(clusters.labels) ** 2).sum())
    if variance > 1e-20:
        t = float(stdtrit(clusters.total - 1, UPPER_TAIL))
        measured = rate * (1 - rate) / variance * (_Z / t) ** 2
        effective = max(effective, min(measured, clusters.distinct))
    return wilson(rate * effective, effective)._replace(value=rate)


def loss_interval(losses: NDArray[Any], clusters: Clusters, most: float) -> Interval:
    """The mean of losses that lie between 0 and `most`."""
    imagined = _IMAGINED_LOSS / clusters.distinct
    return _mean_interval(float(losses.mean()), _jackknife(losses, clusters), imagined, 0.0, most)


def difference_interval(
    values: NDArray[Any], baseline: NDArray[Any], clusters: Clusters, most: float
) -> Interval:
    """One mean less another, paired by cluster. `clusters` covers `values` and then `baseline`."""
    own, other = (
        clusters._replace(labels=part) for part in np.split(clusters.labels, [len(values)])
    )
    jackknife = _jackknife(values, own) - _jackknife(baseline, other)
    imagined = min(_IMAGINED_LOSS, most) / clusters.distinct
    difference = float(values.mean() - baseline.mean())
    return _mean_interval(difference, jackknife, imagined, -most, most)


def _mean_interval(
    mean: float, jackknife: NDArray[np.float64], imagined: float, least: float, most: float
) -> Interval:
    """Student's interval, lengthened on each side as a score interval such as Wilson's is.

    Losses are skewed, and a sample that missed the rare large ones has a low variance too. So the
    variance is taken to grow toward each end, by that side's third moment over the second.
    """
    if len(jackknife) < 2:
        return Interval(mean, least, most)
    variance = _variance(jackknife) + imagined**2
    t = float(stdtrit(len(jackknife) - 1, UPPER_TAIL))

    def reach(sign: int) -> float:
        third_moment = float((np.maximum(sign * jackknife, 0) ** 3).sum()) + imagined**3
        shift = t**2 * third_moment / variance / 2
        return shift + math.sqrt(t**2 * variance + shift**2)

    return Interval(mean, max(least, mean - reach(-1)), min(most, mean + reach(1)))


def _jackknife(values: NDArray[Any], clusters: Clusters) -> NDArray[np.float64]:
    """How far the mean falls when each cluster is left out."""
    residuals = np.bincount(clusters.labels, values - values.mean(), clusters.total)
    others = len(values) - np.bincount(clusters.labels, minlength=clusters.total)
    return np.asarray(residuals / np.maximum(others, 1))


def _variance(jackknife: NDArray[np.float64]) -> float:
    return float((jackknife**2).sum() * (len(jackknife) - 1) / len(jackknife))
