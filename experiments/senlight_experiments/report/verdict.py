"""The outcome in plain sentences, whichever way it falls."""

from collections.abc import Mapping, Sequence
from typing import Any

from senlight_experiments.bootstrap import Interval

HEADLINE = {"valence": "valence_sst2", "arousal": "arousal", "dominance": "dominance"}
OPPONENTS = {"prompt": "an instruction", "few-shot": "few-shot prompting", "caa": "CAA"}


def _standing(difference: Interval) -> str:
    _, low, high = difference
    return "better" if low > 0 else "worse" if high < 0 else "not clearly different"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _by_axis(differences: Mapping[str, Interval]) -> str:
    axes: dict[str, list[str]] = {"better": [], "worse": [], "not clearly different": []}
    for axis, measure in HEADLINE.items():
        axes[_standing(differences[measure])].append(axis)
    return "; ".join(f"{standing} on {_listed(names)}" for standing, names in axes.items() if names)


def verdict(results: Mapping[str, Any]) -> list[str]:
    ours, sentences = results["subsets"]["all"]["inject"], []

    def control(suffix: str = "") -> str:
        return " / ".join(f"{ours[measure + suffix][0]:.2f}" for measure in HEADLINE.values())

    for arm, name in OPPONENTS.items():
        tuned = _by_axis(results["differences"][arm])
        matched = _by_axis(results["at_equal_cost"][arm]["fluency_and_relevance"])
        sentences.append(f"Against {name}, injection is {tuned}. At equal fluency and relevance it is {matched}.")
    sentences.append(
        f"Injection reaches r = {control()} for valence / arousal / dominance, at NLL {ours['nll_rise'][0]:+.2f}. "
        f"{ours['looping'][0]:.0%} of its replies loop; without those, r = {control('_without_loops')}."
    )

    change, _, high = results["qa"]["inject"]["change"]
    clarity = "a clear loss" if high < 0 else "not a clear loss"
    sentences.append(f"At extreme states injection changes QA accuracy by {100 * change:+.0f} points, {clarity}.")
    shifts = results["attention_shift"].items()
    moves = [
        f"{'toward' if low > 0 else 'away from' if high < 0 else 'no clear move for'} {axis}-congruent words"
        for axis, (_, low, high) in shifts
    ]
    return [*sentences, f"Attention: {'; '.join(moves)}."]
