"""The network's outputs for a message's windows, as one reading."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from senlight_affect.labels import CLASSES, EKMAN, FLAGS, MODES
from senlight_affect.messages import Message, previous_pad
from senlight_affect.pressure import pressure_change
from senlight_affect.reading import Reading
from senlight_affect.scale import expected_pad
from senlight_affect.vad import Vad
from senlight_reader.inputs import visible
from senlight_reader.manifest import Manifest
from senlight_reader.outputs import BINS, CONFIDENCE, SPANS

CRISIS = SPANS["mode"].start + MODES.index("crisis")
WINDOWS_AT_PLAIN_THRESHOLD = 4


def decode(
    windows: NDArray[np.float32], shares: NDArray[np.float32], history: Sequence[Message], manifest: Manifest
) -> Reading:
    """Windows are averaged by length, except that one window in crisis decides the mode."""
    outputs = shares.astype(float) @ windows
    riskiest = windows[windows[:, CRISIS].argmax()]
    # Every window is another chance of a false alarm, so a long message needs firmer evidence.
    threshold = min(manifest.crisis_threshold * max(1, len(windows) / WINDOWS_AT_PLAIN_THRESHOLD), 0.5)
    in_crisis = riskiest[CRISIS] >= threshold
    if in_crisis:
        outputs[SPANS["mode"]] = riskiest[SPANS["mode"]]
    bins = outputs[BINS].reshape(3, -1)
    pad, rounded = Vad(*expected_pad(bins).tolist()), outputs.round(4).tolist()
    chances = {head: dict(zip(classes, rounded[SPANS[head]], strict=True)) for head, classes in CLASSES.items()}
    likeliest = {head: max(classes, key=classes.__getitem__) for head, classes in chances.items()}
    flags = dict(zip(FLAGS, rounded[SPANS["flags"]], strict=True))
    return Reading(
        pad=pad,
        pad_bins=bins.round(5).tolist(),
        family=likeliest["family"],
        mode="crisis" if in_crisis else likeliest["mode"],
        subtext=likeliest["subtext"],
        intent=likeliest["intent"],
        probabilities=chances | ({"ekman": {name: flags[name] for name in EKMAN}} if manifest.has_ekman else {}),
        directed_at_me=flags["directed_at_me"],
        suppressed=flags["suppressed"],
        confidence=rounded[CONFIDENCE],
        d_pressure_raw=pressure_change(previous_pad(history), pad),
        windows=len(windows),
        history=len(visible(history)),
    )
