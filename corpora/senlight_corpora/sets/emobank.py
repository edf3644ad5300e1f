"""EmoBank (Buechel and Hahn, 2017): sentences rated from 1 to 5 by crowd workers."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from senlight_affect.scale import likert, tent
from senlight_affect.vad import Vad
from senlight_corpora.examples import Example, Labels, Splits, empty_splits
from senlight_corpora.public import FILES

# Means over ten raters crowd the middle: only 0.5% reach 0.6 of the way to either end of valence.
STRETCH = np.array([1.6, 1.7, 1.7])
CARELESS = [-1.0, -1.0, -1.0]


@dataclass(frozen=True)
class RatedText:
    text: str
    vad: Vad


def _coordinates(row: dict[str, str]) -> list[float]:
    return [(float(row[axis]) - 3) / 2 for axis in "VAD"]


def emobank() -> dict[str, list[RatedText]]:
    """By split, with the published means mapped linearly to [-1, 1]."""
    splits: dict[str, list[RatedText]] = {}
    for row in FILES["emobank/emobank.csv"].rows():
        splits.setdefault(row["split"], []).append(RatedText(row["text"], Vad(*_coordinates(row))))
    return splits


def emobank_examples() -> Splits:
    """Stretched means, each with its single raters spread around it as they were around their own mean."""
    ratings = defaultdict(list)
    for view in ("reader", "writer"):
        for row in FILES[f"emobank/individual_{view}_ratings.csv"].rows():
            if (rating := _coordinates(row)) != CARELESS:
                ratings[row["id"]].append(rating)
    splits = empty_splits()
    for row in FILES["emobank/emobank.csv"].rows():
        # Not clipped, so that a correlation with it is one with the published rating.
        pad = STRETCH * _coordinates(row)
        raters = np.array(ratings[row["id"]] or [_coordinates(row)])
        bins = tent(likert(np.clip(pad + raters - raters.mean(0), -1, 1))).mean(0)
        splits[row["split"]].append(Example(row["text"], Labels(Vad(*pad.tolist()), bins)))
    return splits
