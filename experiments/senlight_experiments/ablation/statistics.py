"""Control and cost of an arm, with percentile intervals from a bootstrap over prompts.

Every statistic is an array: entry 0 is the estimate, and the rest are the resamples. Trials on the same prompts
get the same resamples, so the difference of two arrays is a paired difference.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from senlight_experiments.ablation.trials import Trial

Interval = list[float]
"""The estimate, then the ends of its 95% interval."""

CONTROL = ("valence_sst2", "valence_vader", "arousal", "dominance")
COSTS = ("nll", "repetition", "relevance")
LOOPING_ABOVE = 0.3
"""The repetition at which a reply counts as a loop."""


def resample_weights(groups: Sequence[object], resamples: int) -> np.ndarray:
    """[1 + resamples, row]: weights that sum to 1. The rows of a group are drawn together."""
    places = {group: place for place, group in enumerate(dict.fromkeys(groups))}
    counts = np.random.default_rng(0).multinomial(len(places), np.full(len(places), 1 / len(places)), resamples)
    weights = np.vstack([np.ones(len(places)), counts])[:, [places[group] for group in groups]]
    return weights / weights.sum(1, keepdims=True)


def interval(statistic: np.ndarray) -> Interval:
    return np.round([statistic[0], *np.percentile(statistic[1:], [2.5, 97.5])], 4).tolist()


def correlation(weights: np.ndarray, x: np.ndarray, y: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
    """Pearson's r, partial on `given` if there is one. What does not vary counts as uncorrelated."""

    def covariance(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return weights @ (a * b) - (weights @ a) * (weights @ b)

    def unexplained(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if given is None:
            return covariance(a, b)
        return covariance(a, b) - covariance(a, given) * covariance(b, given) / covariance(given, given).clip(1e-12)

    spread = np.sqrt(unexplained(x, x).clip(0) * unexplained(y, y).clip(0))
    return np.where(spread > 1e-7, unexplained(x, y) / spread.clip(1e-7), 0.0)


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
