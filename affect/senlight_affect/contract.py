"""Digests of what a trained reader's numbers mean, so that weights and code that disagree refuse to load."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from senlight_affect.errors import InputError
from senlight_affect.labels import CLASSES, FLAGS
from senlight_affect.pressure import WEIGHTS
from senlight_affect.scale import ITEMS, SCORES

SCHEMA = "v1/affect"
CONSUMED_FIELDS = ("message", "pad", "pressure")
STATE_DIVISORS = (1.0, 1.0, 1.0, 100.0, 100.0)
"""For pleasure, arousal, dominance, pressure and vitality."""
HISTORY = 6
"""Messages before the target that the model sees."""


def digest(definition: Any) -> str:
    canonical = json.dumps(definition, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(canonical.encode()).hexdigest()


# The first two are the protocol's own definitions, and hash to the original's values.
DIGESTS = {
    "wire": digest(
        {
            "version": SCHEMA,
            "roles": ["user", "assistant"],
            "fields": {
                "pad": [3, -1.0, 1.0, 1.0],
                "pressure": [1, 0.0, 100.0, 100.0],
                "vitality": [1, -30.0, 100.0, 100.0],
            },
            "state_dim": len(STATE_DIVISORS),
            "state_fields": ["pad", "pressure", "vitality"],
            "target_rule": "last=user+message+no-state",
        }
    ),
    "consumed": digest(
        {"consumed": CONSUMED_FIELDS, "state_dim": len(STATE_DIVISORS), "state_divisors": STATE_DIVISORS}
    ),
    "scale": digest({"bins": SCORES.tolist(), "items": ITEMS, "pressure_weights": WEIGHTS, "history": HISTORY}),
    "labels": digest({"classes": list(CLASSES.items()), "flags": FLAGS}),
}


def check_digests(stored: Mapping[str, str], origin: str) -> None:
    if different := [name for name, value in DIGESTS.items() if stored.get(name) != value]:
        raise InputError(
            f"{origin} was built for another contract ({', '.join(different)}); "
            "train it again, or use the version of Senlight that made it"
        )
