"""The `calibrate` stage: rounds of sampling and training, with checkpoints."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from pytorch_optimizer import SOAP
from tqdm import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_affect.errors import InputError
from senlight_configs.files import replacing
from senlight_configs.training import TrainConfig
from senlight_injection.attach import bias_parameters
from senlight_rl.calibration.examples import Example, load_examples, make_examples, random_state, save_examples
from senlight_rl.calibration.loss import Distillation

OPTIMIZERS: dict[str, Any] = {"soap": partial(SOAP, max_precondition_dim=2048), "adam": torch.optim.Adam}
WARMUP_STEPS = 5
REDRAWN_STATE_SHARE = 0.5


def calibrate(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    config: TrainConfig,
    prompts: Sequence[str],
    scratch: Path,
    accelerator: Accelerator,
) -> dict[str, Any]:
    """Trains the affect weights of an injected model in place, resuming from `scratch`. Returns metrics."""
    settings = config.calibrate
    if min(settings.batch_size, settings.replies_per_round) < accelerator.num_processes:
        raise InputError("calibrate.batch_size and replies_per_round must be at least the number of processes")
    trainer = _Trainer(Distillation(model, tokenizer, config), config, scratch / "checkpoint.pt", accelerator)
    total = settings.rounds * settings.steps_per_round
    hidden = not accelerator.is_main_process
    pool: list[Example] = []
    with tqdm(
        total=total, initial=len(trainer.losses), desc="calibrating", unit="step", smoothing=0, disable=hidden
    ) as bar:
        for round_number in range(settings.rounds):
            cached = scratch / f"round-{round_number}.safetensors"
            if not cached.exists():
                bar.set_postfix_str(f"sampling round {round_number + 1} of {settings.rounds}")
                numbers = range(len(pool), len(pool) + settings.replies_per_round)
                with accelerator.split_between_processes(list(numbers)) as share:
                    examples = gather_object(make_examples(model.eval(), tokenizer, config, prompts, share))
                if accelerator.is_main_process:
                    save_examples(examples, cached)
            accelerator.wait_for_everyone()
            pool += load_examples(cached)
            done = len(trainer.losses) - round_number * settings.steps_per_round
            for batch in _round_batches(pool, config, round_number)[done:]:
                trainer.step(batch)
                bar.set_postfix(kl=f"{np.mean(trainer.losses[-10:]):.3f}", refresh=False)
                bar.update()
    model.eval()
    return {"kl_by_step": [round(loss, 4) for loss in trainer.losses], "seconds": round(trainer.seconds())}


def _round_batches(pool: list[Example], config: TrainConfig, round_number: int) -> list[list[Example]]:
    """Every new example once, then replayed ones, in batches of similar length."""
    settings, rng = config.calibrate, np.random.default_rng([config.seed, round_number, 1])
    wanted = settings.steps_per_round * settings.batch_size
    chosen = pool[-settings.replies_per_round :][:wanted]
    while len(chosen) < wanted:
        for index in rng.permutation(len(pool))[: wanted - len(chosen)]:
            # The cache holds the teacher for every state, so a replayed reply can teach a new one.
            redraw = rng.random() < REDRAWN_STATE_SHARE
            chosen.append(
                replace(pool[index], state=torch.tensor(random_state(rng, settings.state_spread)))
                if redraw
                else pool[index]
            )
    chosen.sort(key=lambda example: len(example.prompt) + len(example.reply))
    starts = rng.permutation(settings.steps_per_round) * settings.batch_size
    return [chosen[start : start + settings.batch_size] for start in starts]


class _Trainer:
    def __init__(
        self, distillation: Distillation, config: TrainConfig, checkpoint: Path, accelerator: Accelerator
    ) -> None:
        model = distillation.model
        self.settings, self.checkpoint, self.accelerator = config.calibrate, checkpoint, accelerator
        self.weights = bias_parameters(model.requires_grad_(False))
        for weight in self.weights.values():
            weight.requires_grad_()
        if self.settings.activation_checkpointing:
            model.activation_checkpointing_enable()
        self.optimizer = OPTIMIZERS[self.settings.optimizer](
            list(self.weights.values()), betas=(0.85, 0.97), weight_decay=0, eps=1e-12
        )
        self.losses: list[float] = []
        self.started = time.monotonic()
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location=model.device, weights_only=True)
            model.load_state_dict(saved["weights"], strict=False)
            self.optimizer.load_state_dict(saved["optimizer"])
            self.losses, self.started = saved["losses"], self.started - saved["seconds"]
        self.distillation = accelerator.prepare_model(distillation)

    def seconds(self) -> float:
        return time.monotonic() - self.started

    def step(self, batch: list[Example]) -> None:
        settings, accelerator = self.settings, self.accelerator
        done, total = len(self.losses), settings.rounds * settings.steps_per_round
        # Warm up, hold, then decay over the second half.
        scale = min((done + 1) / WARMUP_STEPS, 1, 2 * (1 - done / total))
        self.optimizer.param_groups[0]["lr"] = settings.learning_rate * scale
        # Activation checkpointing acts only in training mode. Otherwise stay in eval mode, without dropout.
        self.distillation.train(settings.activation_checkpointing)
        share = batch[accelerator.process_index :: accelerator.num_processes]
        loss = self.distillation(share) * accelerator.num_processes / sum(len(example.reply) for example in batch)
        accelerator.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.weights.values(), 1.0, error_if_nonfinite=True)
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.losses.append(accelerator.reduce(loss.detach(), "mean").item())
        # Also at the end of a round: the next round's replies come from these very weights.
        due = any(len(self.losses) % period == 0 for period in (settings.checkpoint_every, settings.steps_per_round))
        if due and accelerator.is_main_process:
            state = {"weights": self.weights, "optimizer": self.optimizer.state_dict(), "losses": self.losses}
            with replacing(self.checkpoint) as scratch:
                torch.save(state | {"seconds": self.seconds()}, scratch)
