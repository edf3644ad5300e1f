"""The outcome in plain sentences, whichever way it falls."""

from collections.abc import Mapping, Sequence
from typing import Any

from senlight_experiments.ablation.statistics import Interval

HEADLINE = {"valence": "valence_sst2", "arousal": "arousal", "dominance": "dominance"}
OPPONENTS = {"prompting": ("prompt", "few-shot"), "CAA": ("caa",)}


def _standing(differences: Sequence[Interval]) -> str:
    """Injection is better only if it beats every form of the rival, and worse if any beats it."""
    if any(high < 0 for _, _, high in differences):
        return "worse"
    return "better" if all(low > 0 for _, low, _ in differences) else "not clearly different"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _by_axis(differences: Sequence[Mapping[str, Interval]]) -> str:
    axes: dict[str, list[str]] = {"better": [], "worse": [], "not clearly different": []}
    for axis, measure in HEADLINE.items():
        axes[_standing([difference[measure] for difference in differences])].append(axis)
    return "; ".join(f"{standing} on {_listed(names)}" for standing, names in axes.items() if names)


def verdict(results: Mapping[str, Any]) -> list[str]:
    table, sentences = results["subsets"]["all"], []

    def summary(arm: str) -> str:
        control = " / ".join(f"{table[arm][measure][0]:.2f}" for measure in HEADLINE.values())
        return f"r {control}, NLL {table[arm]['nll_rise'][0]:+.2f}, relevance {table[arm]['relevance'][0]:.2f}"

    for name, arms in OPPONENTS.items():
        tuned = _by_axis([results["differences"][arm] for arm in arms])
        matched = _by_axis([results["at_equal_cost"][arm]["fluency_and_relevance"] for arm in arms])
        sentences.append(f"Against {name}, injection is {tuned}. At equal fluency and relevance it is {matched}.")
    arms = ("inject", "prompt", "few-shot", "caa")
    sentences.append("Valence / arousal / dominance: " + "; ".join(f"{arm} {summary(arm)}" for arm in arms) + ".")

    change, _, high = results["qa"]["inject"]["change"]
    clarity = "a clear loss" if high < 0 else "not a clear loss"
    sentences.append(f"At extreme states injection changes QA accuracy by {100 * change:+.0f} points, {clarity}.")
    shifts = results["attention_shift"].items()
    moves = [
        f"{'toward' if low > 0 else 'away from' if high < 0 else 'no clear move for'} {axis}-congruent words"
        for axis, (_, low, high) in shifts
    ]
    return [*sentences, f"Attention: {'; '.join(moves)}."]
