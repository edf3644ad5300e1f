"""Control and cost of an arm, with percentile intervals from a bootstrap over prompts.

Trials on the same prompts get the same resamples, so the difference of two statistics is a paired difference.
"""

from collections.abc import Mapping

import numpy as np

from senlight_experiments.ablation.trials import Trial
from senlight_experiments.bootstrap import correlation, resample_weights

CONTROL = ("valence_sst2", "valence_vader", "arousal", "dominance")
COSTS = ("nll", "repetition", "relevance")
LOOPING_ABOVE = 0.3
"""The repetition at which a reply counts as a loop."""


def measures(trial: Trial, resamples: int) -> dict[str, np.ndarray]:
    weights = resample_weights(trial.prompts, resamples)
    valence, arousal, dominance = np.array(trial.states).T
    score = {name: np.array(values) for name, values in trial.scores.items()}

    def only(rows: np.ndarray) -> np.ndarray:
        share = weights * rows
        return share / share.sum(1, keepdims=True).clip(1e-12)

    def partial(asked: np.ndarray, judged: str, among: np.ndarray = weights) -> np.ndarray:
        return correlation(among, asked, score[judged], given=score["valence"])

    def where(rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
        return correlation(only(rows), asked, score["sst2"])

    strength, looping = np.abs(valence), score["repetition"] > LOOPING_ABOVE
    return {
        "valence_sst2": correlation(weights, valence, score["sst2"]),
        "valence_vader": correlation(weights, valence, score["vader"]),
        "arousal": partial(arousal, "arousal"),
        "dominance": partial(dominance, "dominance"),
        "looping": weights @ looping,
        "valence_sst2_without_loops": where(~looping, valence),
        "arousal_without_loops": partial(arousal, "arousal", only(~looping)),
        "dominance_without_loops": partial(dominance, "dominance", only(~looping)),
        "valence_sst2_at_ends": where(strength == strength.max(), valence),
        "arousal_to_valence": correlation(weights, arousal, score["sst2"]),
        "dominance_to_valence": correlation(weights, dominance, score["sst2"]),
        "arousal_to_valence_at_middle": where(strength == strength.min(), arousal),
        "dominance_to_valence_at_middle": where(strength == strength.min(), dominance),
        "valence_to_arousal": correlation(weights, valence, score["arousal"]),
        "dominance_to_arousal": partial(dominance, "arousal"),
        "valence_to_dominance": correlation(weights, valence, score["dominance"]),
        "arousal_to_dominance": partial(arousal, "dominance"),
    } | {name: weights @ score[name] for name in (*COSTS, "prompt_tokens")}


def at_no_more_cost(
    curve: Mapping[float, Mapping[str, np.ndarray]], rival: Mapping[str, np.ndarray], every_cost: bool
) -> dict[str, np.ndarray]:
    """The measures at the highest strength on `curve` that costs no more than `rival`.

    The cost is NLL, and with `every_cost` also repetition and relevance.

    Interpolated between the strengths that were run, and chosen afresh in each resample. The curve includes
    strength 0, the unsteered model, which is also the answer when no strength qualifies.
    """
    strengths = sorted(curve)
    fine = np.linspace(0, strengths[-1], 61)
    blend = np.stack([np.interp(fine, strengths, column) for column in np.eye(len(strengths))], axis=1)
    along = {name: blend @ np.stack([curve[s][name] for s in strengths]) for name in (*CONTROL, *COSTS)}
    allowed = along["nll"] <= rival["nll"]
    if every_cost:
        allowed &= (along["repetition"] <= rival["repetition"]) & (along["relevance"] >= rival["relevance"])
    chosen = (allowed * fine[:, None]).argmax(0)
    return {name: values[chosen, np.arange(len(chosen))] for name, values in along.items()} | {"strength": fine[chosen]}
