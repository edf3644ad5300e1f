"""The `tune` stage: every arm gets its settings from dev prompts and the dev judge, by one procedure."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm
from transformers import PreTrainedModel

from senlight_affect.vad import AXES
from senlight_configs.files import replacing
from senlight_configs.training import TrainConfig
from senlight_corpora.prompt_sets import digest
from senlight_experiments.ablation.arms import Arm, injected_arm, plain_arm, prompted_arm, teacher_arm
from senlight_experiments.ablation.caa import caa_model, caa_vectors
from senlight_experiments.ablation.design import factorial_cells
from senlight_experiments.ablation.mixing import next_mixing
from senlight_experiments.ablation.rivals import CAA_FOLDER, Rivals
from senlight_experiments.ablation.trials import Bench, Trial
from senlight_experiments.ablation.wordings import Wording, few_shot_wordings, instruction_wordings
from senlight_experiments.bootstrap import correlation
from senlight_experiments.judges.regressor import Regressor
from senlight_injection.attach import remixed
from senlight_injection.storage import save_model

LEVELS = (-1.0, 0.0, 1.0)
CAA_START = 2.0
TEACHER_START = 0.5
MixedArm = Callable[[np.ndarray], Arm]


class Tuner:
    """Keeps each trial in `scratch`, so a stage that was cut short replays from there."""

    def __init__(
        self, bench: Bench, judge: Regressor, config: TrainConfig, prompts: Sequence[str], scratch: Path
    ) -> None:
        self.bench, self.judge, self.config, self.prompts, self.scratch = bench, judge, config, prompts, scratch
        self.settings = config.tune
        self.log: list[dict[str, Any]] = []
        most = max(self.settings.screening_prompts, self.settings.fitting_prompts, self.settings.teacher_prompts)
        self.unsteered = self._judged("none", lambda: plain_arm(bench.base, bench.tokenizer), most)

    def injection(self, model: PreTrainedModel) -> PreTrainedModel:
        """A twin of `model` with its strength and cross-talk corrections folded into the weights."""
        return remixed(model, self._fit("inject", self._remixing(model), np.eye(3), self.settings.fitting_prompts))

    def rivals(self, caa_prompts: Sequence[str], folder: Path) -> None:
        base, tokenizer, teacher = self.bench.base, self.bench.tokenizer, self.config.for_polishing().teacher
        instruction = self._best_wording("prompt", instruction_wordings(teacher.moods))
        few_shot = self._best_wording("few-shot", few_shot_wordings())
        caa_name, caa = self._caa(caa_prompts)
        mixing = self._fit(
            "teacher",
            lambda mixing: teacher_arm(base, tokenizer, teacher, mixing),
            TEACHER_START * np.eye(3),
            self.settings.teacher_prompts,
        )
        save_model(caa, folder / CAA_FOLDER)
        Rivals(
            instruction=instruction,
            few_shot=few_shot,
            caa=caa_name,
            teacher=teacher,
            teacher_mixing=mixing.round(4).tolist(),
            trials=self.log,
        ).save(folder)

    def _best_wording(self, arm: str, wordings: Mapping[str, Wording]) -> str:
        def score(name: str) -> float:
            prompted = prompted_arm(self.bench.base, self.bench.tokenizer, wordings[name])
            # Words have no dial, so they are not held to the fluency budget.
            return _mean_control(self._try(f"{arm}: {name}", lambda: prompted, self.settings.screening_prompts))

        return max(wordings, key=score)

    def _caa(self, prompts: Sequence[str]) -> tuple[str, PreTrainedModel]:
        cached = self.scratch / "caa.safetensors"
        if not cached.exists():
            with replacing(cached) as scratch:
                vectors = caa_vectors(self.bench, self.config.teacher.moods, prompts, self.config.seed)
                save_file({"vectors": vectors}, scratch)
        natural = load_file(cached)["vectors"]
        norms = natural.norm(dim=-1, keepdim=True).clamp(min=1e-9)
        found: dict[str, tuple[float, tuple[int, int], PreTrainedModel, np.ndarray]] = {}

        def screen(name: str, vectors: torch.Tensor, layers: tuple[int, int]) -> None:
            model, count = caa_model(self.bench.base, vectors, *layers), self.settings.screening_prompts
            make, start = self._remixing(model), CAA_START * np.eye(3)
            probe = self._try(f"caa: {name}, probe", lambda: make(start), -(-count // 2))
            mixing = next_mixing([(start, probe)], cross_talk_share=0)
            trial = self._try(f"caa: {name}", lambda: make(mixing), count)
            overspend = max(1.0, float(np.mean(trial.scores["spend"])))
            mixing = next_mixing([(start, probe), (mixing, trial)], cross_talk_share=0)
            found[name] = (_mean_control(trial) / overspend**0.5, layers, model, mixing)

        depth = len(natural)
        for first, last in self.settings.caa_depths:
            layers = int(first * depth), int(last * depth) + 1
            screen(f"layers {list(layers)}", natural, layers)
        best = max(found, key=lambda name: found[name][0])
        screen(f"{best}, axes of equal length", natural / norms * norms.mean(1, keepdim=True), found[best][1])
        best = max(found, key=lambda name: found[name][0])
        _, _, model, start = found[best]
        return best, remixed(model, self._fit("caa", self._remixing(model), start, self.settings.fitting_prompts))

    def _remixing(self, model: PreTrainedModel) -> MixedArm:
        return lambda mixing: injected_arm(remixed(model, mixing), self.bench.tokenizer)

    def _fit(self, arm: str, make: MixedArm, mixing: np.ndarray, count: int) -> np.ndarray:
        history: list[tuple[np.ndarray, Trial]] = []
        for number in range(1, self.settings.fitting_rounds + 1):
            trial = self._try(f"{arm}: fitting round {number}", partial(make, mixing), count, number)
            history.append((mixing, trial))
            mixing = next_mixing(history, self.settings.cross_talk_share)
        return mixing

    def _try(self, name: str, make: Callable[[], Arm], count: int, draw: int = 0) -> Trial:
        trial = self._judged(name, make, count, draw)
        unsteered = self.unsteered.on(trial.prompts)
        nll, repetition = (
            round(float(np.mean(trial.scores[key]) - np.mean(unsteered.scores[key])), 3)
            for key in ("nll", "repetition")
        )
        control, size = _control(trial).round(3).tolist(), len(trial.texts)
        self.log.append({"name": name, "replies": size, "r": control, "nll_rise": nll, "repetition_rise": repetition})
        tqdm.write(f"tuning {name}: dev r {control}, NLL {nll:+.2f}, repetition {repetition:+.2f}", file=sys.stderr)
        spend = max(nll / self.settings.nll_budget, repetition / self.settings.repetition_budget)
        return replace(trial, scores=trial.scores | {"spend": [spend] * size})

    def _judged(self, name: str, make: Callable[[], Arm], count: int, draw: int = 0) -> Trial:
        cached = self.scratch / f"trial-{digest([name])}.json"
        if not cached.exists():
            cells = factorial_cells(self.prompts[:count], LEVELS, 1, self.config.seed + draw)
            trial = self.bench.run(make(), cells)
            judged = dict(zip(AXES, self.judge(trial.texts)[0].T.tolist(), strict=True))
            replace(trial, scores=trial.scores | judged).save(cached)
        return Trial.load(cached)


def _control(trial: Trial) -> np.ndarray:
    """r for each axis; for arousal and dominance, partial on judged valence."""
    asked, judged = np.array(trial.states).T, np.array([trial.scores[axis] for axis in AXES])
    weights = np.full((1, len(trial.texts)), 1 / len(trial.texts))
    return np.concatenate([correlation(weights, asked[i], judged[i], judged[0] if i else None) for i in range(3)])


def _mean_control(trial: Trial) -> float:
    return float(_control(trial).mean())
