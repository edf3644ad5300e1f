"""Fitting the 3 x 3 matrix through which a steered arm sees the state: its strength, and its cross-talk corrections."""

from collections.abc import Sequence

import numpy as np

from senlight_affect.vad import AXES
from senlight_experiments.ablation.trials import Trial

LARGEST_CORRECTION = 0.5
LARGEST_STEP = 2.5
NEARBY = 1.6


def next_mixing(history: Sequence[tuple[np.ndarray, Trial]], nll_budget: float, cancel_cross_talk: bool) -> np.ndarray:
    """A better matrix, from the trials that earlier matrices gave."""
    felt = [np.array(trial.states) @ mixing.T for mixing, trial in history]
    shape = _without_cross_talk(felt, [trial for _, trial in history]) if cancel_cross_talk else history[-1][0]
    # NLL rises about as the square of the dose, but only locally, so distant trials are left out.
    doses = np.array([np.square(states).sum(1).mean() for states in felt])
    rises = np.array([np.sum(trial.scores["nll_rise"]) for _, trial in history])
    counts = np.array([len(states) for states in felt])
    near = np.abs(np.log(doses / doses[-1])) < np.log(NEARBY)
    rise_per_dose = max(rises[near].sum() / (counts * doses)[near].sum(), 1e-9)
    dose = np.clip(nll_budget / rise_per_dose, doses[-1] / LARGEST_STEP**2, doses[-1] * LARGEST_STEP**2)
    return shape * np.sqrt(dose / np.square(np.array(history[-1][1].states) @ shape.T).sum(1).mean())


def _without_cross_talk(felt: Sequence[np.ndarray], trials: Sequence[Trial]) -> np.ndarray:
    """A matrix with a unit diagonal under which judged valence and arousal each answer to their own axis alone.

    Judged dominance is left to move: it is so tied to valence that holding it still would cost most of the control.
    """
    judged = np.concatenate([np.array([trial.scores[axis] for axis in AXES[:2]]).T for trial in trials])
    states = np.concatenate(felt)
    response = np.linalg.lstsq(states, judged - judged.mean(0))[0].T
    mixing = np.eye(3)
    for axis in range(3):
        others = [other for other in (0, 1) if other != axis]
        correction = np.linalg.lstsq(response[np.ix_(others, others)], -response[others, axis])[0]
        mixing[others, axis] = correction.clip(-LARGEST_CORRECTION, LARGEST_CORRECTION)
    return mixing
