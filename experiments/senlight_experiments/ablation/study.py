"""`senlight ablate`: runs every arm on held-out prompts, resumably, and writes the results and the report."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from senlight_affect.errors import InputError
from senlight_configs.ablation import AblationConfig
from senlight_configs.files import read_versioned_json, write_json
from senlight_configs.model_folders import model_folder
from senlight_configs.runs import finish_stage, open_run
from senlight_corpora.prompt_sets import digest
from senlight_experiments.ablation.arms import Arm, injected_arm
from senlight_experiments.ablation.attention import attention_shifts
from senlight_experiments.ablation.design import factorial_cells
from senlight_experiments.ablation.inputs import Inputs
from senlight_experiments.ablation.knowledge import accuracy_at_corners
from senlight_experiments.ablation.results import MAIN_ARMS, STEERED_ARMS, curve_point, summarise
from senlight_experiments.ablation.rivals import Rivals, TunedArms
from senlight_experiments.ablation.trials import FORMAT, Bench, Trial
from senlight_experiments.judges.panel import Panel
from senlight_experiments.report.page import write_report
from senlight_experiments.report.rating_sheet import write_rating_sheet
from senlight_injection.attach import biases, remixed, twin
from senlight_injection.families import decoder_layers
from senlight_injection.storage import load_base_of, load_injection, read_manifest

QA_ARMS = ("none", "prompt", "caa", "inject")


@dataclass(frozen=True)
class _Job:
    arm: Arm
    prompts: Sequence[str]


def ablate(config: AblationConfig, inputs: Inputs, out: Path) -> dict[str, Any]:
    folder = model_folder(config.model)
    rivals, manifest = Rivals.load(folder), read_manifest(folder)
    bench = Bench(*load_base_of(folder, config.base), config.sampling)
    jobs = _jobs(config, TunedArms(bench, folder), inputs.prompts)
    panel = Panel(config.judges.sst2, config.judges.regressor)
    cells_for = partial(
        factorial_cells, levels=config.levels, blocks_per_prompt=config.blocks_per_prompt, seed=config.seed
    )
    for name in MAIN_ARMS:
        bench.check_fits(jobs[name].arm, cells_for(jobs[name].prompts))

    with open_run(out, config, inputs.digests):
        trials = {}
        for name, job in (progress := tqdm(jobs.items(), unit="arm")):
            progress.set_description(name)
            path = out / "trials" / f"{digest([name])}.json"
            if not path.exists():
                trial = bench.run(job.arm, cells_for(job.prompts))
                replace(trial, scores=trial.scores | panel(trial.prompts, trial.texts)).save(path)
            trials[name] = Trial.load(path)
        trials["shuffled"] = shuffled(trials["inject"], config.seed)
        probes: dict[str, Callable[[], Any]] = {
            name: partial(accuracy_at_corners, jobs[name].arm, bench.tokenizer, inputs.questions) for name in QA_ARMS
        }
        probes["attention"] = partial(attention_shifts, jobs["inject"].arm.model, bench.tokenizer)
        probed = {name: _remembered(out, name, probe) for name, probe in tqdm(probes.items(), desc="QA and attention")}
        results = summarise(config, inputs, trials, attention=probed.pop("attention"), accuracy=probed) | {
            "base_model": manifest["base_model"],
            "injection": manifest["injection"],
            "regressor": panel.regressor.card,
            "tuning": rivals.model_dump(mode="json"),
        }
        write_json(out / "results.json", results)
        write_rating_sheet({name: trials[name] for name in MAIN_ARMS}, config.seed, out)
        write_report(results, out / "report.html")
        finish_stage(out, "ablate", {name: results["subsets"]["all"][name] for name in MAIN_ARMS})
    return results


def shuffled(trial: Trial, seed: int) -> Trial:
    """The control: each prompt is injected with its states in a random order, and scored against the asked ones.

    A reply depends only on its prompt, state and seed, so these replies are already among the injection's.
    """
    rng, order = np.random.default_rng(seed), np.arange(len(trial.prompts))
    for prompt in dict.fromkeys(trial.prompts):
        rows = [row for row, other in enumerate(trial.prompts) if other == prompt]
        order[rows] = rng.permutation(rows)
    return replace(trial.take(order.tolist()), states=trial.states)


def _jobs(config: AblationConfig, tuned: TunedArms, prompts: Sequence[str]) -> dict[str, _Job]:
    """Builds every arm before any runs, so that a bad variant is refused at once."""
    base, tokenizer = tuned.bench.base, tuned.bench.tokenizer
    jobs = {
        name: _Job(tuned[name], prompts[: config.teacher_prompts] if name == "teacher" else prompts)
        for name in MAIN_ARMS
    }
    side = {
        curve_point(name, strength): remixed(jobs[name].arm.model, strength * np.eye(3))
        for name in STEERED_ARMS
        for strength in config.strengths
        if strength != 1
    }
    for first, stop in config.layer_ranges:
        model = side[f"inject, layers {first} to {stop - 1}"] = twin(jobs["inject"].arm.model)
        layers = list(decoder_layers(model))
        if not first < stop <= len(layers):
            raise InputError(
                f"layer_ranges has [{first}, {stop}], which is not within the model's {len(layers)} layers"
            )
        for layer in layers[:first] + layers[stop:]:
            for bias in biases(layer).values():
                bias.remix(torch.zeros(3, 3))
    side |= {f"variant: {name}": load_injection(twin(base), folder) for name, folder in config.variants.items()}
    return jobs | {
        name: _Job(injected_arm(model, tokenizer), prompts[: config.side_prompts]) for name, model in side.items()
    }


def _remembered(out: Path, name: str, probe: Callable[[], Any]) -> Any:
    path = out / "trials" / f"probe-{name}.json"
    if not path.exists():
        write_json(path, {"format": FORMAT, "scores": probe()})
    return read_versioned_json(path, FORMAT)["scores"]
