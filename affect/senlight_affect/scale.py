"""Nine ordinal bins for each axis: bin i stands for the Likert score i, and a coordinate is (score - 5) / 4."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senlight_affect.errors import InputError

SCORES = np.arange(1, 10)
COORDINATES = (SCORES - 5) / 4
ITEMS = {
    dimension: [f"I{number}" for number in range(first, first + 6)]
    for dimension, first in (("pleasure", 1), ("arousal", 7), ("dominance", 13))
}


def likert(coordinates: ArrayLike) -> NDArray[np.float64]:
    return 5 + 4 * np.asarray(coordinates, dtype=float)


def expected_pad(bins: ArrayLike) -> NDArray[np.float64]:
    """[..., 9] distributions to [...] coordinates."""
    return np.clip(np.asarray(bins) @ COORDINATES, -1, 1)


def tent(scores: ArrayLike, width: float = 1) -> NDArray[np.float64]:
    """[...] Likert scores to [..., 9] distributions. The default width keeps the mean exact."""
    scores = np.asarray(scores, dtype=float)
    if not ((scores >= 1) & (scores <= 9)).all():
        raise InputError(f"a Likert score is from 1 to 9; got {scores.tolist()}")
    if not width > 0.5:
        raise InputError(f"a kernel must be wider than 0.5 to reach a bin; got {width}")
    weights = np.maximum(0, 1 - np.abs(SCORES - scores[..., None]) / width)
    return weights / weights.sum(-1, keepdims=True)


def bins_from_items(answers: Mapping[str, float | None]) -> NDArray[np.float64]:
    """The 18-item questionnaire, keyed I1 to I18, to [3, 9] distributions. Missing items are skipped."""
    dimensions = []
    for dimension, items in ITEMS.items():
        scores = [score for item in items if (score := answers.get(item)) is not None]
        if not scores:
            raise InputError(f"{dimension} needs at least one of the items {items[0]} to {items[-1]}")
        dimensions.append(tent(np.clip(scores, 1, 9)).mean(0))
    return np.stack(dimensions)
