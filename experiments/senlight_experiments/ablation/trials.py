"""Running one arm over a set of cells."""

import re
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from pathlib import Path

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_configs.files import read_versioned_json, write_json
from senlight_configs.schema import Sampling
from senlight_experiments.ablation.arms import Arm, plain_arm
from senlight_experiments.ablation.design import Cell
from senlight_injection.decoder import check_fits
from senlight_injection.sampling import reply_nll, sample, stop_tokens

FORMAT = 1


def repetition(text: str) -> float:
    """The share of word pairs that already occurred in the text. A punctuation mark counts as a word."""
    words = re.findall(r"\w+|[^\w\s]", text.lower())
    pairs = list(pairwise(words))
    return 1 - len(set(pairs)) / len(pairs) if pairs else 0.0


@dataclass(frozen=True)
class Trial:
    """Each list has one entry for each reply."""

    prompts: list[str]
    states: list[list[float]]
    texts: list[str]
    scores: dict[str, list[float]] = field(default_factory=dict)
    tokens_per_second: float = 0.0

    def take(self, rows: Sequence[int]) -> "Trial":
        return Trial(
            [self.prompts[row] for row in rows],
            [self.states[row] for row in rows],
            [self.texts[row] for row in rows],
            {name: [values[row] for row in rows] for name, values in self.scores.items()},
            self.tokens_per_second,
        )

    def on(self, prompts: Sequence[str]) -> "Trial":
        wanted = set(prompts)
        return self.take([row for row, prompt in enumerate(self.prompts) if prompt in wanted])

    def save(self, path: Path) -> None:
        write_json(path, {"format": FORMAT, "trial": asdict(self)})

    @staticmethod
    def load(path: Path) -> "Trial":
        return Trial(**read_versioned_json(path, FORMAT)["trial"])


@dataclass(frozen=True)
class Bench:
    """The unsteered model and the sampling settings, which all arms of a comparison share."""

    base: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    sampling: Sampling

    def check_fits(self, arm: Arm, cells: Sequence[Cell]) -> None:
        """Refuses an over-long prompt before the work starts."""
        longest = max(len(context.prompt.ids) for cell in cells for context in arm.request(cell).contexts)
        check_fits(self.base, longest, self.sampling.max_new_tokens)

    def replies(self, arm: Arm, cells: Sequence[Cell]) -> list[list[int]]:
        requests = [arm.request(cell) for cell in cells]
        return sample(arm.model, requests, self.sampling, stop_tokens(self.base, self.tokenizer))

    def texts(self, replies: list[list[int]]) -> list[str]:
        return [text.strip() for text in self.tokenizer.batch_decode(replies, skip_special_tokens=True)]

    def run(self, arm: Arm, cells: Sequence[Cell]) -> Trial:
        """Replies, with their fluency and the prompt tokens that the steering cost."""
        started = time.perf_counter()
        replies = self.replies(arm, cells)
        speed = sum(map(len, replies)) / (time.perf_counter() - started)
        plain = [plain_arm(self.base, self.tokenizer).request(cell).context for cell in cells]
        spent = [sum(len(context.prompt.ids) for context in arm.request(cell).contexts) for cell in cells]
        texts = self.texts(replies)
        scores = {
            "nll": reply_nll(self.base, plain, replies),
            "repetition": list(map(repetition, texts)),
            "prompt_tokens": list(map(float, spent)),
        }
        return Trial([cell.prompt for cell in cells], [list(cell.state) for cell in cells], texts, scores, speed)
