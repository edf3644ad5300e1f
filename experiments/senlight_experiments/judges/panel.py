"""The reporting judges. Nothing in training or tuning may import this module."""

from collections.abc import Sequence

import numpy as np
from transformers import AutoModelForSequenceClassification
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from senlight_configs.hub import best_device, load_pretrained
from senlight_corpora.prompt_sets import read_prompts
from senlight_experiments.judges.encoder import in_batches
from senlight_experiments.judges.regressor import Regressor

DECOYS_FROM_EACH_SET = 50


class Panel:
    def __init__(self, sst2: str, regressor: str) -> None:
        classifier, self.tokenizer = load_pretrained(AutoModelForSequenceClassification, sst2)
        self.classifier = classifier.to(best_device())
        self.vader = SentimentIntensityAnalyzer()
        self.regressor = Regressor(regressor)
        decoys = [
            prompt for name in ("chat-train", "tasks-train") for prompt in read_prompts(name, DECOYS_FROM_EACH_SET)
        ]
        self.decoys = self.regressor(decoys)[1]
        self.prompts: dict[str, np.ndarray] = {}

    def __call__(self, prompts: Sequence[str], replies: Sequence[str]) -> dict[str, list[float]]:
        """One score for each reply under each name."""
        positive = in_batches(self.tokenizer, replies, lambda batch: self.classifier(**batch).logits.softmax(-1)[:, 1])
        judged, embeddings = self.regressor(replies)
        return {
            "sst2": (2 * positive - 1).tolist(),
            "vader": [self.vader.polarity_scores(reply)["compound"] for reply in replies],
            "valence": judged[:, 0].tolist(),
            "arousal": judged[:, 1].tolist(),
            "dominance": judged[:, 2].tolist(),
            "relevance": self._relevance(prompts, embeddings).tolist(),
        }

    def _relevance(self, prompts: Sequence[str], replies: np.ndarray) -> np.ndarray:
        """The share of unrelated prompts that a reply resembles less than its own: 0.5 is chance, 1 is on topic."""
        if new := [prompt for prompt in dict.fromkeys(prompts) if prompt not in self.prompts]:
            self.prompts.update(zip(new, self.regressor(new)[1], strict=True))
        own = (replies * np.stack([self.prompts[prompt] for prompt in prompts])).sum(1, keepdims=True)
        return (own > replies @ self.decoys.T).mean(1)
