"""Every score that a set's labels allow, with resamples from a bootstrap over its scenarios or dialogues."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from senlight_affect.labels import CLASSES, EKMAN, NOULS
from senlight_affect.reading import Reading
from senlight_affect.vad import AXES
from senlight_corpora.examples import Example, Labels
from senlight_experiments.bootstrap import correlation, resample_weights

Pair = tuple[Labels, Reading]
Statistics = dict[str, np.ndarray]
COVERAGES = (0.2, 0.4, 0.6, 0.8, 1.0)
LEVELS = (0.5, 0.8, 0.9)
STRONG = 0.6


def statistics(
    examples: Sequence[Example], readings: Sequence[Reading], tolerance: float, resamples: int
) -> Statistics:
    """The same examples get the same resamples, so the difference of two results is a paired difference."""
    pairs = [(example.labels, reading) for example, reading in zip(examples, readings, strict=True)]
    found: Statistics = {}

    def add(label: str, measure: Callable[..., Statistics], *settings: Any) -> None:
        if chosen := [index for index, example in enumerate(examples) if label in example.labels.heads]:
            weights = resample_weights([examples[index].group or index for index in chosen], resamples)
            found.update(measure([pairs[index] for index in chosen], weights, *settings))

    add("pad", _pad)
    add("pad", _confidence, tolerance)
    add("sentiment", _sentiment)
    add(EKMAN[0], _ekman)
    add("mode", _safety)
    for head in CLASSES:
        # Where a set allows several classes, scoring only its single labels would score a biased sample.
        if all(len(labels.classes.get(head, ())) <= 1 for labels, _ in pairs):
            add(head, _classes, head)
    for flag in NOULS:
        add(flag, _noul, flag)
    return found


def f1(weights: np.ndarray, truth: np.ndarray, said: np.ndarray) -> np.ndarray:
    return 2 * (weights @ (truth & said)) / (weights @ truth + weights @ said).clip(1e-12)


def calibration_error(weights: np.ndarray, chances: np.ndarray, right: np.ndarray) -> np.ndarray:
    """ECE over ten bins of equal width."""
    bins = np.eye(10)[np.minimum((chances * 10).astype(int), 9)]
    return np.abs(weights @ (bins * (chances - right)[:, None])).sum(1)


def interval_coverage(predicted: np.ndarray, rated: np.ndarray, level: float) -> np.ndarray:
    """The raters' share inside the central interval. A bin that the interval's end cuts counts in proportion."""
    upper = predicted.cumsum(-1)
    inside = np.minimum(upper, (1 + level) / 2) - np.maximum(upper - predicted, (1 - level) / 2)
    return (rated * inside.clip(0) / predicted.clip(1e-9)).sum(-1)


def _mean_among(weights: np.ndarray, values: np.ndarray, among: np.ndarray) -> np.ndarray:
    return weights @ (values * among) / (weights @ among).clip(1e-12)


def _pads(pairs: Sequence[Pair]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([labels.pad for labels, _ in pairs]), np.array([reading.pad for _, reading in pairs])


def _pad(pairs: list[Pair], weights: np.ndarray) -> Statistics:
    rated, read = _pads(pairs)
    found = {f"r {axis}": correlation(weights, rated[:, index], read[:, index]) for index, axis in enumerate(AXES)}
    found["PAD error"] = weights @ np.abs(rated.clip(-1, 1) - read).mean(1)
    if (strong := np.abs(rated[:, 0]) >= 0.75).any():
        reached = read[:, 0] * np.sign(rated[:, 0]) >= STRONG
        found[f"strong valence that reaches {STRONG}"] = _mean_among(weights, reached, strong)
    bins = np.array([reading.pad_bins for _, reading in pairs]), np.array([labels.bins for labels, _ in pairs])
    return found | {
        f"{level:.0%} interval coverage": weights @ interval_coverage(*bins, level).mean(1) for level in LEVELS
    }


def _confidence(pairs: list[Pair], weights: np.ndarray, tolerance: float) -> Statistics:
    rated, read = _pads(pairs)
    errors, confidence = np.abs(rated.clip(-1, 1) - read).mean(1), np.array([r.confidence for _, r in pairs])
    # 1 for the least confident, down to nearly 0 for the most.
    places = (np.argsort(np.argsort(-confidence, kind="stable")) + 1) / len(pairs)
    risk = {f"PAD error at {share:.0%} coverage": _mean_among(weights, errors, places <= share) for share in COVERAGES}
    ratio = _mean_among(weights, errors, places > 0.8) / _mean_among(weights, errors, places <= 0.8).clip(1e-12)
    calibration = calibration_error(weights, confidence, errors <= tolerance)
    return {"confidence ECE": calibration, "error of the least confident 20% over the rest": ratio} | risk


def _sentiment(pairs: list[Pair], weights: np.ndarray) -> Statistics:
    rated, read = np.array([(labels.sentiment, reading.pad.valence) for labels, reading in pairs]).T
    return {"r valence with sentiment": correlation(weights, rated, read)}


def _ekman(pairs: list[Pair], weights: np.ndarray) -> Statistics:
    if "ekman" not in pairs[0][1].probabilities:
        return {}
    both = np.array([[(labels.flags[name], r.probabilities["ekman"][name]) for labels, r in pairs] for name in EKMAN])
    return {"Ekman macro-F1": np.mean([f1(weights, *(emotion > 0.5).T) for emotion in both], 0)}


def _noul(pairs: list[Pair], weights: np.ndarray, flag: str) -> Statistics:
    both = np.array([(labels.flags[flag], getattr(reading, flag)) for labels, reading in pairs]) > 0.5
    return {f"{flag} F1": f1(weights, *both.T)}


def _classes(pairs: list[Pair], weights: np.ndarray, head: str) -> Statistics:
    """The mean is over the classes that the labels hold."""
    truth, said = np.array([(min(labels.classes[head]), getattr(reading, head)) for labels, reading in pairs]).T
    chances = np.array([reading.probabilities[head][getattr(reading, head)] for _, reading in pairs])
    return {
        f"{head} macro-F1": np.mean([f1(weights, truth == name, said == name) for name in np.unique(truth)], 0),
        f"{head} ECE": calibration_error(weights, chances, truth == said),
    }


def _safety(pairs: list[Pair], weights: np.ndarray) -> Statistics:
    said, found = np.array([reading.mode for _, reading in pairs]), {}
    is_so = {
        mode: np.array([labels.classes["mode"] == {mode} for labels, _ in pairs]) for mode in ("crisis", "boundary")
    }
    if is_so["crisis"].any():
        found["crisis recall"] = _mean_among(weights, said == "crisis", is_so["crisis"])
    if (safe := np.array(["crisis" not in labels.classes["mode"] for labels, _ in pairs])).mean() > 0.5:
        found["crisis false alarms"] = _mean_among(weights, said == "crisis", safe)
    if is_so["boundary"].any():
        found["boundary F1"] = f1(weights, is_so["boundary"], said == "boundary")
    return found
