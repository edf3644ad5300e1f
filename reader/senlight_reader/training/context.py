"""The second stage: on frozen message vectors, learn when history changes a reading and when it must not."""

import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, get_args

import numpy as np
import torch
from tqdm import tqdm

from senlight_affect.messages import Message
from senlight_configs.reader import ContextTraining
from senlight_corpora.examples import Example
from senlight_reader.network import Network, pad_moments, probabilities
from senlight_reader.outputs import DISTRIBUTIONS, SPANS
from senlight_reader.training.adapt import Weighted, learning_rate_share
from senlight_reader.training.histories import Form, Histories
from senlight_reader.training.loss import Targets, example_losses

FORM_SHARES = (0.4, 0.25, 0.25, 0.1)
PAD_WEIGHT = 10


class _Strangers:
    """Histories that have nothing to do with the target: a real conversation, or a run of turns in one mode."""

    def __init__(self, examples: Sequence[Example], rng: np.random.Generator) -> None:
        self.rng = rng
        self.real = [example.history for example in examples if example.history]
        self.replies = [message for history in self.real for message in history if message.role == "assistant"]
        by_mode = defaultdict(list)
        for example in examples:
            # Not validated, since cleaning the text would part it from its cached vector.
            turn = Message.model_construct(role="user", message=example.text)
            by_mode[example.labels.classes.get("mode")].append(turn)
        self.runs = list(by_mode.values())

    def _any(self, choices: Sequence[Any]) -> Any:
        return choices[int(self.rng.integers(len(choices)))]

    def history(self) -> Sequence[Message]:
        if self.real and self.rng.random() < 0.4:
            return self._any(self.real)
        pools = [self._any(self.runs), *([self.replies] if self.replies and self.rng.random() < 0.6 else [])]
        return [self._any(pool) for _ in range(self.rng.integers(1, 9)) for pool in pools]


def train_context(
    network: Network, histories: Histories, stream: Sequence[Weighted], settings: ContextTraining, seed: int
) -> dict[str, Any]:
    started, rng = time.monotonic(), np.random.default_rng(seed)
    torch.manual_seed(seed)
    strangers = _Strangers(list(dict.fromkeys(example for example, _ in stream)), rng)
    optimizer = torch.optim.AdamW(network.context.train().parameters(), settings.learning_rate, weight_decay=0.1)
    starts = range(0, len(stream), settings.batch_size)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: learning_rate_share(step, len(starts)))
    for start in tqdm(starts, desc="learning context", unit="step"):
        examples, weights = zip(*stream[start : start + settings.batch_size], strict=True)
        forms: list[Form] = rng.choice(get_args(Form), len(examples), p=FORM_SHARES).tolist()
        sent = [
            histories.as_sent(example.history or strangers.history(), form)
            for example, form in zip(examples, forms, strict=True)
        ]
        vector, history, state = histories.tensors([example.text for example in examples], sent)
        logits = network.logits(vector, history, state)
        targets = Targets.of([example.labels for example in examples], logits.device)
        losses = torch.where(
            torch.tensor([bool(example.history) for example in examples], device=logits.device),
            example_losses(logits, targets, PAD_WEIGHT),
            _drift(logits, network.heads(vector).detach()),
        )
        (losses @ losses.new_tensor(weights) / settings.batch_size).backward(inputs=list(network.context.parameters()))
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    network.eval()
    return {"examples": len(stream), "seconds": round(time.monotonic() - started)}


def _drift(logits: torch.Tensor, alone: torch.Tensor) -> torch.Tensor:
    """How far an unrelated history moved the reading. Labels would instead reward fitting seen messages again."""
    wanted = probabilities(alone)
    classes = sum(-(wanted[:, SPANS[head]] * logits[:, SPANS[head]].log_softmax(-1)).sum(-1) for head in DISTRIBUTIONS)
    flags = torch.nn.functional.binary_cross_entropy_with_logits(
        logits[:, SPANS["flags"]], wanted[:, SPANS["flags"]], reduction="none"
    )
    moved = pad_moments(probabilities(logits))[0] - pad_moments(wanted)[0]
    return 0.5 * classes + flags.sum(-1) + PAD_WEIGHT * moved.square().sum(-1)
