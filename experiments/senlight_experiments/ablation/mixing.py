"""Fitting the 3 x 3 matrix through which a steered arm sees the state: its strength, and its cross-talk corrections."""

from collections.abc import Sequence

import numpy as np

from senlight_affect.vad import AXES
from senlight_experiments.ablation.trials import Trial

LARGEST_CORRECTION = 0.5
LARGEST_STEP = 2.5
NEARBY = 1.6


def next_mixing(history: Sequence[tuple[np.ndarray, Trial]], cross_talk_share: float) -> np.ndarray:
    """A better matrix, from the trials that earlier matrices gave. Each scores `spend`, as a share of the budget."""
    felt = [np.array(trial.states) @ mixing.T for mixing, trial in history]
    shape = np.eye(3) + cross_talk_share * _cross_talk_corrections(felt, [trial for _, trial in history])
    # The spend rises about as the square of the dose, but only locally, so distant trials are left out.
    doses = np.array([np.square(states).sum(1).mean() for states in felt])
    spends = np.array([np.sum(trial.scores["spend"]) for _, trial in history])
    counts = np.array([len(states) for states in felt])
    near = np.abs(np.log(doses / doses[-1])) < np.log(NEARBY)
    spend_per_dose = max(spends[near].sum() / (counts * doses)[near].sum(), 1e-9)
    dose = np.clip(1 / spend_per_dose, doses[-1] / LARGEST_STEP**2, doses[-1] * LARGEST_STEP**2)
    return shape * np.sqrt(dose / np.square(np.array(history[-1][1].states) @ shape.T).sum(1).mean())


def _cross_talk_corrections(felt: Sequence[np.ndarray], trials: Sequence[Trial]) -> np.ndarray:
    """Off-diagonal terms under which judged valence and arousal each answer to their own axis alone.

    Judged dominance is left to move: it is so tied to valence that holding it still would cost most of the control.
    """
    judged = np.concatenate([np.array([trial.scores[axis] for axis in AXES[:2]]).T for trial in trials])
    states = np.concatenate(felt)
    response = np.linalg.lstsq(states, judged - judged.mean(0))[0].T
    mixing = np.zeros((3, 3))
    for axis in range(3):
        others = [other for other in (0, 1) if other != axis]
        correction = np.linalg.lstsq(response[np.ix_(others, others)], -response[others, axis])[0]
        mixing[others, axis] = correction.clip(-LARGEST_CORRECTION, LARGEST_CORRECTION)
    return mixing
