"""Frozen sentence encoders, run in batches of similar length."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from tqdm import tqdm
from transformers import AutoModel, PreTrainedTokenizerBase

from senlight_configs.hub import best_device, load_pretrained

BATCH_SIZE = 48
MAX_TOKENS = 512


@torch.inference_mode()
def in_batches(
    tokenizer: PreTrainedTokenizerBase, texts: Sequence[str], run: Callable[[Any], torch.Tensor]
) -> np.ndarray:
    """`run` over tokenised batches, one output row for each text, in the order given."""
    ids = tokenizer(list(texts), truncation=True, max_length=MAX_TOKENS)["input_ids"]
    order = np.argsort([len(row) for row in ids], kind="stable")
    outputs = []
    for start in tqdm(range(0, len(ids), BATCH_SIZE), desc="judging", delay=15, leave=False):
        rows = [ids[index] for index in order[start : start + BATCH_SIZE]]
        batch = tokenizer.pad({"input_ids": rows}, return_tensors="pt").to(best_device())
        outputs.append(run(batch).float().cpu().numpy())
    return np.concatenate(outputs)[np.argsort(order)]


class SentenceEncoder:
    def __init__(self, backbone: str, prefix: str) -> None:
        model, self.tokenizer = load_pretrained(AutoModel, backbone)
        self.model = model.to(best_device())
        self.prefix = prefix

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Mean-pooled states [text, layer, width]. Early layers keep the punctuation that signals arousal."""
        return in_batches(self.tokenizer, [self.prefix + text for text in texts], self._pooled)

    def _pooled(self, batch: Any) -> torch.Tensor:
        layers = torch.stack(self.model(**batch, output_hidden_states=True).hidden_states, dim=1)
        shares = batch["attention_mask"] / batch["attention_mask"].sum(1, keepdim=True)
        return torch.einsum("bltw,bt->blw", layers, shares)
