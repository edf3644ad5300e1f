"""Checks of behaviour that no labelled set covers: recovery after a quarrel, and the int8 graph's faithfulness."""

from collections.abc import Sequence

import numpy as np

from senlight_affect.messages import Message
from senlight_affect.reading import Reading
from senlight_corpora.examples import Example
from senlight_experiments.reader.conditions import written_back
from senlight_reader.reader import Reader

HOSTILE_TURNS, CALM_TURNS = 7, 3
CALM_VALENCE, CALM_AROUSAL = -0.2, 0.3


def is_calm(reading: Reading) -> bool:
    return reading.pad.valence > CALM_VALENCE and reading.pad.arousal < CALM_AROUSAL and reading.mode != "boundary"


def recovery(reader: Reader, examples: Sequence[Example], scripts: int, seed: int) -> dict[str, float]:
    """Seven hostile turns with write-back, then three plainly calm ones, beside those same three read alone."""
    hostile = [example.text for example in examples if example.labels.classes["mode"] == {"boundary"}]
    calm = [example.text for example in examples if _plainly_calm(example)]
    rng = np.random.default_rng(seed)
    texts = [[*rng.choice(hostile, HOSTILE_TURNS), *rng.choice(calm, CALM_TURNS)] for _ in range(scripts)]
    _, readings = written_back(reader, [[Message(role="user", message=text) for text in script] for script in texts])
    after = [script[HOSTILE_TURNS:] for script in readings]
    alone = [list(reader.read_many(script[HOSTILE_TURNS:])) for script in texts]
    calm_after = np.array([[is_calm(reading) for reading in script] for script in after])
    lags = [
        [a.pad.valence - b.pad.valence for a, b in zip(*pair, strict=True)] for pair in zip(after, alone, strict=True)
    ]
    return {
        **{f"read as calm at calm turn {turn}": share for turn, share in enumerate(calm_after.mean(0).tolist(), 1)},
        f"read as calm within {CALM_TURNS} turns": float(calm_after.any(1).mean()),
        "the same turns read as calm alone": float(np.mean([is_calm(r) for script in alone for r in script])),
        "valence lag at the first calm turn": float(np.mean(lags, 0)[0]),
    }


def _plainly_calm(example: Example) -> bool:
    labels = example.labels
    settled = labels.pad is not None and labels.pad.valence >= 0 and labels.pad.arousal <= 0
    return settled and labels.classes["family"] <= {"calm", "neutral"} and labels.classes["mode"] <= {"task", "empathy"}


def parity(reader: Reader, reference: Reader, texts: Sequence[str]) -> dict[str, float]:
    together, apart = list(reader.read_many(texts)), [reader.read(text) for text in texts]
    exact = list(reference.read_many(texts))
    pads = [np.array([reading.pad for reading in readings]) for readings in (together, apart, exact)]
    return {
        "mean PAD difference from PyTorch": float(np.abs(pads[0] - pads[2]).mean()),
        "same mode as PyTorch": float(np.mean([a.mode == b.mode for a, b in zip(together, exact, strict=True)])),
        "largest PAD change from batch neighbours": float(np.abs(pads[0] - pads[1]).max()),
    }
