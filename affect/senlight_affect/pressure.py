"""Pressure: the load that builds while a speaker grows less pleased, more aroused and less in control."""

from collections.abc import Sequence
from dataclasses import dataclass

WEIGHTS = (-1.0, 0.8, -0.6)
MOST_PRESSURE = 100.0


def pressure_change(previous: Sequence[float] | None, current: Sequence[float]) -> float:
    """The protocol's `d_pressure_raw`: 0 when there is no previous PAD."""
    if previous is None:
        return 0.0
    return sum(weight * (now - before) for weight, now, before in zip(WEIGHTS, current, previous, strict=True))


@dataclass
class PressureAccumulator:
    """Kept by the host, since the reader holds no conversation state. The defaults are the rule it was trained on."""

    value: float = 0.0
    retention: float = 0.9
    gain: float = 20.0

    def add(self, raw_change: float) -> float:
        """Takes the change from before any modulation, and returns the new pressure."""
        self.value = min(max(self.retention * self.value + self.gain * raw_change, 0.0), MOST_PRESSURE)
        return self.value
