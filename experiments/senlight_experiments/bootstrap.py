"""Percentile intervals from a bootstrap. A statistic is an array: entry 0 is the estimate, the rest are resamples."""

from collections.abc import Sequence

import numpy as np

Interval = list[float]
"""The estimate, then the ends of its 95% interval."""


def resample_weights(groups: Sequence[object], resamples: int) -> np.ndarray:
    """[1 + resamples, row]: weights that sum to 1. The rows of a group are drawn together."""
    places = {group: place for place, group in enumerate(dict.fromkeys(groups))}
    counts = np.random.default_rng(0).multinomial(len(places), np.full(len(places), 1 / len(places)), resamples)
    weights = np.vstack([np.ones(len(places)), counts])[:, [places[group] for group in groups]]
    return weights / weights.sum(1, keepdims=True)


def interval(statistic: np.ndarray) -> Interval:
    return np.round([statistic[0], *np.percentile(statistic[1:], [2.5, 97.5])], 4).tolist()


def correlation(weights: np.ndarray, x: np.ndarray, y: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
    """Pearson's r, partial on `given` if there is one. What does not vary counts as uncorrelated."""

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return weights @ (a * b) - (weights @ a) * (weights @ b)

    def unexplained(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if given is None:
            return covariance(a, b)
        return covariance(a, b) - covariance(a, given) * covariance(b, given) / covariance(given, given).clip(1e-12)

    spread = np.sqrt(unexplained(x, x).clip(0) * unexplained(y, y).clip(0))
    return np.where(spread > 1e-7, unexplained(x, y) / spread.clip(1e-7), 0.0)
