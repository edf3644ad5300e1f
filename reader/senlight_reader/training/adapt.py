"""The first stage: the encoder's adapter and the heads learn from single messages."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor, nn
from tqdm import tqdm

from senlight_configs.files import replacing
from senlight_configs.reader import Adaptation
from senlight_corpora.examples import Example
from senlight_reader.inputs import Windower
from senlight_reader.network import Network
from senlight_reader.training.encoding import encode, first_windows
from senlight_reader.training.loss import Targets, example_losses

Weighted = tuple[Example, float]
BATCHES_SORTED_TOGETHER = 40
HEAD_LEARNING_RATE = 1e-3


def learning_rate_share(step: int, steps: int) -> float:
    """A short warm-up, then a straight line down to zero."""
    return min((step + 1) / max(1, steps * 0.03), 1 - step / steps)


class _Learner(nn.Module):
    def __init__(self, network: Network, ids: Mapping[str, list[int]], pad_weight: float) -> None:
        super().__init__()
        self.encoder, self.heads, self.ids, self.pad_weight = network.encoder, network.heads, ids, pad_weight

    def forward(self, batch: Sequence[Weighted]) -> Tensor:
        logits = self.heads(encode(self.encoder, [self.ids[example.text] for example, _ in batch]))
        targets = Targets.of([example.labels for example, _ in batch], logits.device)
        return example_losses(logits, targets, self.pad_weight) @ logits.new_tensor([weight for _, weight in batch])


def adapt(
    network: Network,
    windower: Windower,
    stream: Sequence[Weighted],
    settings: Adaptation,
    seed: int,
    checkpoint: Path,
    accelerator: Accelerator,
) -> dict[str, Any]:
    """Trains in place, resuming from `checkpoint`. Returns metrics."""
    ids = first_windows(windower, (example.text for example, _ in stream))
    batches = _batches(stream, ids, settings.batch_size, np.random.default_rng(seed))
    learner = _Learner(network, ids, settings.pad_weight).train()
    weights = {name: weight for name, weight in learner.named_parameters() if weight.requires_grad}
    rates = {True: settings.learning_rate, False: HEAD_LEARNING_RATE}
    groups = [{"params": [w for name, w in weights.items() if ("lora_" in name) == lora]} for lora in rates]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    losses: list[float] = []
    started = time.monotonic()
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=accelerator.device, weights_only=True)
        learner.load_state_dict(saved["weights"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        losses, started = saved["losses"], started - saved["seconds"]
    shared = accelerator.prepare_model(learner)
    rank, processes = accelerator.process_index, accelerator.num_processes

    steps = range(len(losses), len(batches))
    bar = tqdm(steps, "adapting", len(batches), initial=steps.start, unit="step", smoothing=0, disable=rank > 0)
    for step in bar:
        # Seeded by step, so that a resumed run drops out the same units.
        torch.manual_seed(hash((seed, step, rank)))
        for group, rate in zip(optimizer.param_groups, rates.values(), strict=True):
            group["lr"] = rate * learning_rate_share(step, len(batches))
        # Every process must take a step, even if the last batch has nothing for it.
        share = batches[step][rank::processes] or [(batches[step][0][0], 0.0)]
        loss = shared(share) * processes / settings.batch_size
        accelerator.backward(loss)
        nn.utils.clip_grad_norm_(weights.values(), 1.0, error_if_nonfinite=True)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(accelerator.reduce(loss.detach(), "mean").item())
        bar.set_postfix(loss=f"{np.mean(losses[-50:]):.3f}", refresh=False)
        if len(losses) % settings.checkpoint_every == 0 and accelerator.is_main_process:
            state = {"weights": weights, "optimizer": optimizer.state_dict(), "losses": losses}
            with replacing(checkpoint) as scratch:
                torch.save(state | {"seconds": time.monotonic() - started}, scratch)
    network.eval()
    by_tenth = [round(float(part.mean()), 4) for part in np.array_split(losses, min(10, len(losses)))]
    return {"examples": len(stream), "loss_by_tenth": by_tenth, "seconds": round(time.monotonic() - started)}


def _batches(
    stream: Sequence[Weighted], ids: Mapping[str, list[int]], size: int, rng: np.random.Generator
) -> list[list[Weighted]]:
    """Batches of similar length, near their place in the stream."""
    batches = []
    for start in range(0, len(stream), size * BATCHES_SORTED_TOGETHER):
        nearby = sorted(stream[start : start + size * BATCHES_SORTED_TOGETHER], key=lambda pair: len(ids[pair[0].text]))
        batches += [nearby[first : first + size] for first in rng.permutation(range(0, len(nearby), size))]
    return batches
