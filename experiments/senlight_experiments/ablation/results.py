"""Trials to the content of `results.json`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from senlight_affect.vad import AXES
from senlight_configs.ablation import AblationConfig
from senlight_experiments.ablation.inputs import FEWEST_PROMPTS, Inputs
from senlight_experiments.ablation.statistics import CONTROL, at_no_more_cost, measures
from senlight_experiments.ablation.trials import Trial
from senlight_experiments.bootstrap import Interval, interval, resample_weights

FORMAT = 1
RIVALS = ("prompt", "few-shot", "caa", "teacher")
MAIN_ARMS = ("none", *RIVALS, "inject")
STEERED_ARMS = ("inject", "caa")
JUDGED_BY = {"valence": "sst2", "arousal": "arousal", "dominance": "dominance"}


def curve_point(arm: str, strength: float) -> str:
    return "none" if strength == 0 else arm if strength == 1 else f"{arm} x{strength:g}"


def summarise(
    config: AblationConfig,
    inputs: Inputs,
    trials: Mapping[str, Trial],
    attention: Mapping[str, list[float]],
    accuracy: Mapping[str, list[float]],
) -> dict[str, Any]:
    count, main = config.resamples, {name: trials[name] for name in (*MAIN_ARMS, "shuffled")}
    side_prompts = inputs.prompts[: config.side_prompts]
    strengths = sorted({0.0, 1.0, *config.strengths})
    subsets = {"all": _table(main, inputs.prompts, count), "side": _table(trials, side_prompts, count)}
    if len(inputs.by_source) > 1:
        subsets |= {f"source: {name}": _table(main, prompts, count) for name, prompts in inputs.by_source.items()}
    return {
        "format": FORMAT,
        "config": config.model_dump(mode="json"),
        "left_out": inputs.left_out,
        "subsets": {name: table for name, table in subsets.items() if table},
        "differences": {rival: _difference(trials["inject"], trials[rival], count) for rival in (*RIVALS, "shuffled")},
        "at_equal_cost": {rival: _at_equal_cost(trials, rival, strengths, side_prompts, count) for rival in RIVALS},
        "curves": {arm: [curve_point(arm, strength) for strength in strengths] for arm in STEERED_ARMS},
        "dose_response": {name: _dose_response(trial, config.levels, count) for name, trial in main.items()},
        "qa": {
            name: {"accuracy": _mean(hits, count), "change": _mean(np.subtract(hits, accuracy["none"]), count)}
            for name, hits in accuracy.items()
        },
        "questions": len(inputs.questions),
        "attention_shift": {axis: _mean(shifts, count) for axis, shifts in attention.items()},
        "replies": {name: _rows(trial) for name, trial in trials.items()},
    }


def _mean(values: Any, resamples: int, groups: Sequence[object] | None = None) -> Interval:
    return interval(resample_weights(groups or range(len(values)), resamples) @ np.asarray(values))


def _table(trials: Mapping[str, Trial], prompts: Sequence[str], resamples: int) -> dict[str, Any]:
    table = {}
    for name, whole in trials.items():
        trial = whole.on(prompts)
        if len(set(trial.prompts)) >= FEWEST_PROMPTS:
            found = measures(trial, resamples)
            found["nll_rise"] = found["nll"] - measures(trials["none"].on(trial.prompts), resamples)["nll"]
            table[name] = {key: interval(values) for key, values in found.items()} | {
                "prompts": len(set(trial.prompts)),
                "replies": len(trial.texts),
                "empty_replies": trial.texts.count(""),
                "tokens_per_second": round(trial.tokens_per_second, 1),
            }
    return table


def _difference(ours: Trial, rival: Trial, resamples: int) -> dict[str, Interval]:
    first, second = measures(ours.on(rival.prompts), resamples), measures(rival, resamples)
    return {name: interval(first[name] - second[name]) for name in first}


def _at_equal_cost(
    trials: Mapping[str, Trial], rival: str, strengths: Sequence[float], prompts: Sequence[str], resamples: int
) -> dict[str, dict[str, Interval]]:
    """Injection minus the rival, with injection turned down (or up) to the rival's cost."""
    shared = trials[rival].on(prompts)
    theirs = measures(shared, resamples)
    curve = {s: measures(trials[curve_point("inject", s)].on(shared.prompts), resamples) for s in strengths}
    matched = {}
    for name, every_cost in (("nll", False), ("fluency_and_relevance", True)):
        ours = at_no_more_cost(curve, theirs, every_cost)
        matched[name] = {key: interval(ours[key] - theirs[key]) for key in CONTROL} | {
            "strength": interval(ours["strength"])
        }
    return matched


def _dose_response(trial: Trial, levels: Sequence[float], resamples: int) -> dict[str, list[Interval]]:
    def at(axis: int, level: float) -> Interval:
        part = trial.take([row for row, state in enumerate(trial.states) if state[axis] == level])
        return _mean(part.scores[JUDGED_BY[AXES[axis]]], resamples, part.prompts)

    return {name: [at(axis, level) for level in levels] for axis, name in enumerate(AXES)}


def _rows(trial: Trial) -> list[dict[str, Any]]:
    return [
        {"prompt": trial.prompts[row], "state": trial.states[row], "text": text}
        | {name: round(values[row], 4) for name, values in trial.scores.items()}
        for row, text in enumerate(trial.texts)
    ]
