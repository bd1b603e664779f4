"""Metrics as per-video numbers that add up, so that a bootstrap never looks at the text again."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

RESAMPLES = 1000
SEED = 0
_RESAMPLES_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class Metric:
    statistics: Floats
    """Videos x statistics."""
    score: Callable[[Floats], Floats]
    """From sums over videos (... x statistics) to scores (...) on the tables' scale."""

    @property
    def value(self) -> float:
        return float(self.score(self.statistics.sum(axis=0)))


def ratio(numerator: Floats | Integers, denominator: Floats | Integers) -> Floats:
    """Divide, and give 0 where there is nothing to divide by."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def f_score(precision: Floats, recall: Floats, beta: float = 1.0) -> Floats:
    return ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)


def mean_over_videos(values: ArrayLike) -> Metric:
    """The mean of one value a video. Videos whose value is NaN do not count."""
    scores = np.asarray(values, dtype=np.float64)
    statistics = np.column_stack([np.nan_to_num(scores), ~np.isnan(scores)])
    return Metric(statistics, lambda sums: ratio(sums[..., 0], sums[..., 1]))


def resample(metrics: Mapping[str, Metric], videos: int) -> dict[str, Floats]:
    """Each metric on bootstrap samples of the videos. Every call draws the same ones, which pairs systems."""
    random = np.random.default_rng(SEED)
    batches: dict[str, list[Floats]] = {name: [] for name in metrics}
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        times_drawn = random.multinomial(videos, np.full(videos, 1 / videos), _RESAMPLES_AT_ONCE)
        for name, metric in metrics.items():
            batches[name].append(metric.score(times_drawn @ metric.statistics))
    return {name: np.concatenate(scores) for name, scores in batches.items()}


def interval(samples: Floats) -> tuple[float, float]:
    """The 95% percentile interval."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def p_value(differences: Floats) -> float:
    """Two-sided, from how many resampled differences reach or cross zero."""
    crossings = min(int(np.sum(differences <= 0)), int(np.sum(differences >= 0)))
    return min(1.0, 2 * (crossings + 1) / (len(differences) + 1))
