"""The tuned arms that a model folder holds beside its injection."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from senlight_affect.errors import InputError
from senlight_configs.files import read_versioned_json, write_json
from senlight_configs.loading import validated
from senlight_configs.schema import Settings
from senlight_configs.teacher import Teacher
from senlight_experiments.ablation.arms import Arm, injected_arm, plain_arm, prompted_arm, teacher_arm
from senlight_experiments.ablation.trials import Bench
from senlight_experiments.ablation.wordings import few_shot_wordings, instruction_wordings
from senlight_injection.attach import twin
from senlight_injection.storage import load_injection

FORMAT = 1
FILE = "rivals.json"
CAA_FOLDER = "caa"


class Rivals(Settings):
    instruction: str
    few_shot: str
    caa: str
    teacher: Teacher
    teacher_mixing: list[list[float]]
    trials: list[dict[str, Any]]
    """Every candidate that tuning tried, ours included, with its dev scores."""

    def save(self, folder: Path) -> None:
        write_json(folder / FILE, {"format": FORMAT, "rivals": self.model_dump(mode="json")})

    @staticmethod
    def load(folder: Path) -> "Rivals":
        if not (folder / FILE).is_file():
            raise InputError(
                f"{folder} has no tuned rivals; make them with "
                f"`senlight train CONFIG --set init={folder} --set stages=[tune]`"
            )
        return validated(Rivals, read_versioned_json(folder / FILE, FORMAT)["rivals"], str(folder / FILE))


@dataclass(frozen=True)
class TunedArms:
    bench: Bench
    folder: Path

    def __getitem__(self, name: str) -> Arm:
        base, tokenizer = self.bench.base, self.bench.tokenizer
        if name == "none":
            return plain_arm(base, tokenizer)
        if name == "inject":
            return injected_arm(load_injection(twin(base), self.folder), tokenizer)
        rivals = Rivals.load(self.folder)
        match name:
            case "prompt":
                return prompted_arm(base, tokenizer, instruction_wordings(rivals.teacher.moods)[rivals.instruction])
            case "few-shot":
                return prompted_arm(base, tokenizer, few_shot_wordings()[rivals.few_shot])
            case "caa":
                return injected_arm(load_injection(twin(base), self.folder / CAA_FOLDER), tokenizer)
            case "teacher":
                return teacher_arm(base, tokenizer, rivals.teacher, np.array(rivals.teacher_mixing))
        raise KeyError(name)
