"""The rival: a chat model rates each message. It gets a cached prompt, worked examples and its digits' expectation."""

import copy
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModelForCausalLM

from senlight_affect.scale import SCORES, likert
from senlight_configs.hub import best_device, load_pretrained
from senlight_corpora.examples import Example
from senlight_experiments.bootstrap import correlation

INSTRUCTION = (
    "Rate the feeling in each message from 1 to 9. Valence: 1 very unhappy, 5 neutral, 9 very happy. "
    "Arousal: 1 very calm, 9 very excited. Dominance: 1 helpless, 9 in command. "
    "Answer like this: valence 5, arousal 5, dominance 5"
)
CUES = ("valence ", ", arousal ", ", dominance ")
SHOTS = (0, 6, 12)


class LlmRater:
    def __init__(self, name: str) -> None:
        self.model, self.tokenizer = load_pretrained(AutoModelForCausalLM, name, device_map=best_device())
        self.digits = [self._ids(str(score))[-1] for score in SCORES]

    def _ids(self, text: str, plain: bool = False) -> list[int]:
        return self.tokenizer(text, add_special_tokens=False, split_special_tokens=plain).input_ids

    @torch.inference_mode()
    def rate(self, texts: Sequence[str], shots: Sequence[Example]) -> tuple[np.ndarray, float]:
        """Likert scores, [text, 3], and the median milliseconds a message."""
        turns = [{"role": "system", "content": INSTRUCTION}]
        for shot in shots:
            scores = likert(np.clip(shot.labels.pad or (), -1, 1)).round()
            answer = "".join(f"{cue}{score:.0f}" for cue, score in zip(CUES, scores, strict=True))
            turns += [{"role": "user", "content": shot.text}, {"role": "assistant", "content": answer}]
        turns.append({"role": "user", "content": "\0"})
        before, after = self.tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True).split(
            "\0"
        )
        _, prompt_cache = self._next(self._ids(before), None)
        ratings, seconds = [], []
        for text in tqdm(texts, f"LLM, {len(shots)} examples"):
            cache, started = copy.deepcopy(prompt_cache), time.perf_counter()
            ids, rating = self._ids(text, plain=True) + self._ids(after), []
            for cue in CUES:
                chances, cache = self._next(ids + self._ids(cue), cache)
                ids = [self.digits[chances.argmax()]]
                rating.append(chances @ SCORES)
            ratings.append(rating)
            seconds.append(time.perf_counter() - started)
        return np.array(ratings), 1000 * float(np.median(seconds))

    def _next(self, ids: list[int], cache: Any) -> tuple[np.ndarray, Any]:
        output = self.model(
            torch.tensor([ids], device=self.model.device), cache=cache, use_cache=True, logits_to_keep=1
        )
        return output.logits[0, -1, self.digits].softmax(-1).cpu().numpy(), output.cache


def llm_ratings(name: str, train: Sequence[Example], dev: Sequence[Example], texts: Sequence[str]) -> dict[str, Any]:
    """Chooses the number of worked examples on `dev`, then rates `texts`."""
    rater, rated = LlmRater(name), np.array([example.labels.pad for example in dev])
    uniform = np.full((1, len(dev)), 1 / len(dev))

    def dev_score(count: int) -> float:
        read, _ = rater.rate([example.text for example in dev], _spanning(train, count))
        return float(np.mean([correlation(uniform, rated[:, axis], read[:, axis]) for axis in range(3)]))

    tried = {count: dev_score(count) for count in SHOTS}
    best = max(tried, key=tried.__getitem__)
    ratings, milliseconds = rater.rate(texts, _spanning(train, best))
    return {
        "dev mean r by examples": tried,
        "examples": best,
        "ratings": ratings.tolist(),
        "milliseconds": milliseconds,
    }


def _spanning(examples: Sequence[Example], count: int) -> list[Example]:
    """Short examples near each end of each axis, and then nearer the middle."""
    short = [example for example in examples if len(example.text) < 70] or examples
    ranked = np.array([example.labels.pad for example in short]).argsort(0)
    places = [(share, axis) for pair in ((0.002, 0.998), (0.7, 0.3)) for axis in range(3) for share in pair]
    return [short[ranked[int(share * len(short)), axis]] for share, axis in places[:count]]
