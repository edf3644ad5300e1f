"""Where each head lies in the network's one output vector."""

from itertools import accumulate

from senlight_affect.labels import CLASSES, FLAGS
from senlight_affect.scale import SCORES
from senlight_affect.vad import AXES

DISTRIBUTIONS = dict.fromkeys(AXES, len(SCORES)) | {head: len(classes) for head, classes in CLASSES.items()}
"""The heads that sum to 1, with their sizes."""
_SIZES = DISTRIBUTIONS | {"flags": len(FLAGS)}
SPANS = {head: slice(end - _SIZES[head], end) for head, end in zip(_SIZES, accumulate(_SIZES.values()), strict=True)}
BINS = slice(0, SPANS[AXES[-1]].stop)
LOGITS = SPANS["flags"].stop
CONFIDENCE = LOGITS
"""Confidence follows the probabilities."""
