"""The valence, arousal, dominance state."""

from collections.abc import Iterable
from typing import NamedTuple

from senlight_affect.errors import InputError


class Vad(NamedTuple):
    valence: float
    arousal: float
    dominance: float


AXES = Vad._fields
NEUTRAL = Vad(0.0, 0.0, 0.0)


def checked_state(values: str | Iterable[float]) -> Vad:
    """Three numbers, or the text "V,A,D", as a state in [-1, 1]^3."""
    try:
        state = Vad(*map(float, values.split(",") if isinstance(values, str) else values))
    except (TypeError, ValueError):
        raise InputError(f"a state is three numbers, such as -0.8,0.5,0; got {values!r}") from None
    for axis, value in zip(AXES, state, strict=True):
        if not -1 <= value <= 1:
            raise InputError(f"{axis} must be a number from -1 to 1; got {value}")
    return state
