"""Replies to train on, each with the teacher's hidden states cached beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_affect.vad import AXES, Vad
from senlight_configs.files import replacing
from senlight_configs.training import TrainConfig
from senlight_injection.attach import biases
from senlight_injection.decoder import Context
from senlight_injection.guidance import mood_contexts
from senlight_injection.sampling import Request, derive_seed, reply_hidden_states, sample, stop_tokens
from senlight_tokenizer.chat import encode_prompt


@dataclass(frozen=True)
class Example:
    prompt: torch.Tensor
    reply: torch.Tensor
    state: torch.Tensor
    """The state that the reply was sampled in."""
    plain: torch.Tensor
    """[token, width]: the frozen model's hidden states."""
    directions: torch.Tensor
    """[axis, token, width]: hidden states under the high mood minus those under the low mood."""


def random_state(rng: np.random.Generator, spread: float) -> Vad:
    return Vad(*(2 * rng.beta(spread, spread, len(AXES)) - 1).tolist())


def make_examples(
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    config: TrainConfig,
    prompts: Sequence[str],
    numbers: Sequence[int],
) -> list[Example]:
    """Example n depends only on the seed, n and the weights, so processes can share the work any way they like."""
    order = np.random.default_rng(config.seed).permutation(len(prompts))
    texts = [prompts[order[number % len(prompts)]] for number in numbers]
    plain = [Context(encode_prompt(tokenizer, text)) for text in texts]
    moods = [
        [mood_contexts(tokenizer, text, pair) for pair in config.teacher.moods.wording(number)]
        for number, text in zip(numbers, texts, strict=True)
    ]
    states = [
        random_state(np.random.default_rng([config.seed, number]), config.calibrate.state_spread) for number in numbers
    ]
    untrained = not any(bias.up.any() for bias in biases(model).values())
    requests = []
    for number, context, poles, state in zip(numbers, plain, moods, states, strict=True):
        # An untrained student cannot be moody yet, so ask in words for the state's strongest axis.
        axis = int(np.abs(state).argmax())
        source = poles[axis][state[axis] < 0] if untrained else Context(context.prompt, state)
        requests.append(Request(source, derive_seed(config.seed, number)))
    sampling = config.sampling.model_copy(update={"max_new_tokens": config.calibrate.reply_tokens})
    replies = sample(model, requests, sampling, stop_tokens(model, tokenizer))

    def hidden_under(contexts: list[Context]) -> list[torch.Tensor]:
        return [hidden.float().cpu() for hidden in reply_hidden_states(model, contexts, replies)]

    unsteered = hidden_under(plain)
    ends = [[hidden_under([poles[axis][end] for poles in moods]) for end in (0, 1)] for axis in range(len(AXES))]
    return [
        Example(
            prompt=torch.tensor(plain[row].prompt.ids),
            reply=torch.tensor(replies[row]),
            state=torch.tensor(states[row]),
            plain=unsteered[row],
            directions=torch.stack([high[row] - low[row] for high, low in ends]),
        )
        for row in range(len(numbers))
    ]


def save_examples(examples: Sequence[Example], path: Path) -> None:
    tensors = {f"{row}.{name}": value for row, example in enumerate(examples) for name, value in vars(example).items()}
    with replacing(path) as scratch:
        save_file(tensors, scratch)


def load_examples(path: Path) -> list[Example]:
    rows: dict[int, dict[str, torch.Tensor]] = {}
    for key, value in load_file(path).items():
        row, name = key.split(".")
        rows.setdefault(int(row), {})[name] = value
    return [Example(**rows[row]) for row in sorted(rows)]
