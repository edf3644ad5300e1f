"""Timing two ways of doing the same work."""

import statistics
import time
from collections.abc import Callable
from typing import Any


def race(
    name: str, amount: int, ours: Callable[[], Any], baseline: Callable[[], Any], pairs: int, unit: str = "tokens/s"
) -> dict[str, Any]:
    """Alternates the two, so that drift in the machine's speed falls on both."""

    def speed(run: Callable[[], Any]) -> float:
        started = time.perf_counter()
        run()
        return amount / (time.perf_counter() - started)

    speeds = [(speed(ours), speed(baseline)) for _ in range(pairs)]
    first, second = map(statistics.median, zip(*speeds, strict=True))
    ratio = statistics.median(a / b for a, b in speeds)
    return {"name": name, "unit": unit, "ours": first, "baseline": second, "ratio": ratio}
