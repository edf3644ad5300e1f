"""What the reader says of one message, and its form on the wire."""

from dataclasses import dataclass
from typing import Any, Literal

from senlight_affect.contract import CONSUMED_FIELDS, DIGESTS, SCHEMA
from senlight_affect.occ import ranked_occ
from senlight_affect.vad import Vad

PROTOCOL_VERSION = "0.1.1"
"""The release of the original server whose responses these follow."""


@dataclass(frozen=True, slots=True)
class Reading:
    pad: Vad
    pad_bins: list[list[float]]
    """Nine probabilities for each axis."""
    family: str
    mode: str
    subtext: str
    intent: str
    probabilities: dict[str, dict[str, float]]
    """By head, then by class."""
    directed_at_me: float
    suppressed: float
    confidence: float
    """The chance that `pad` is within the reader's tolerance of a rating, on average over the axes."""
    d_pressure_raw: float
    windows: int
    """How many pieces the message was read in. None of it is cut."""
    history: int
    """How many earlier messages were read."""
    source: Literal["reader", "escalated"] = "reader"

    def response(self) -> dict[str, Any]:
        """A `v1/affect` response, followed by our additions to it."""
        pad = [round(value, 4) for value in self.pad]
        return {
            "schema": SCHEMA,
            "version": PROTOCOL_VERSION,
            "pad": dict(zip("pad", pad, strict=True)),
            "pad_bins": dict(zip("pad", self.pad_bins, strict=True)),
            "occ": ranked_occ(pad),
            "noul": {"directed_at_me": round(self.directed_at_me, 4), "suppressed": round(self.suppressed, 4)},
            "confidence": round(self.confidence, 4),
            "write_back": {"pad": pad, "d_pressure_raw": round(self.d_pressure_raw, 4)},
            "family": self.family,
            "mode": self.mode,
            "subtext": self.subtext,
            "intent": self.intent,
            "probabilities": self.probabilities,
            "consumed": {
                "fields": list(CONSUMED_FIELDS),
                "digest": DIGESTS["consumed"],
                "history": self.history,
                "windows": self.windows,
            },
            "source": self.source,
        }
