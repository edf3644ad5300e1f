"""A labelled user message, and the split that it falls in."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from senlight_affect.messages import Message
from senlight_affect.vad import Vad

SPLITS = ("train", "dev", "test")


@dataclass(frozen=True, eq=False)
class Labels:
    """Whatever a set lacks is left out, and takes no part in the loss."""

    pad: Vad | None = None
    bins: NDArray[np.float64] | None = None
    """[3, 9]: the raters' distribution. Set whenever `pad` is."""
    classes: Mapping[str, frozenset[str]] = field(default_factory=dict)
    """By head, the classes that would be right. Several mean that the set does not tell them apart."""
    flags: Mapping[str, float] = field(default_factory=dict)
    """By flag, the share of raters who said yes."""
    sentiment: float | None = None
    """-1, 0 or 1. Valence is scored against it, and never trained on it."""

    @property
    def heads(self) -> set[str]:
        """The names of the labels that are there."""
        scalars = {"pad": self.pad, "sentiment": self.sentiment}
        return {*self.classes, *self.flags, *(name for name, value in scalars.items() if value is not None)}


@dataclass(frozen=True, eq=False)
class Example:
    text: str
    labels: Labels
    history: tuple[Message, ...] = ()
    """Earlier turns. A user's turn never has a state here, so that no label of theirs can reach the model."""
    group: str | None = None
    """Shared by examples that are not independent, such as the turns of a dialogue."""


Splits = dict[str, list[Example]]


def empty_splits() -> Splits:
    return {split: [] for split in SPLITS}


def split_of(group: str) -> str:
    """80% train, 10% dev, 10% test. A group keeps its split when other groups come or go."""
    return {0: "dev", 1: "test"}.get(int(hashlib.sha256(group.encode()).hexdigest(), 16) % 10, "train")


def one_of(*classes: str) -> frozenset[str]:
    return frozenset(classes)


def is_chinese(text: str) -> bool:
    return any("\u4e00" <= character <= "\u9fff" for character in text)
