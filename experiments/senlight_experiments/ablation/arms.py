"""The ways of making a model reply in a state, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_affect.vad import Vad
from senlight_configs.teacher import Teacher
from senlight_experiments.ablation.design import Cell
from senlight_experiments.ablation.wordings import Wording
from senlight_injection.decoder import Context
from senlight_injection.guidance import guides, token_weights
from senlight_injection.sampling import Request
from senlight_tokenizer.chat import encode_prompt


@dataclass(frozen=True)
class Arm:
    model: PreTrainedModel
    request: Callable[[Cell], Request]


def plain_arm(base: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Arm:
    return Arm(base, lambda cell: Request(Context(encode_prompt(tokenizer, cell.prompt)), cell.seed))


def injected_arm(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> Arm:
    """Any injected model. CAA is one too: a constant shift at the residual site."""
    return Arm(model, lambda cell: Request(Context(encode_prompt(tokenizer, cell.prompt), cell.state), cell.seed))


def prompted_arm(base: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, wording: Wording) -> Arm:
    def request(cell: Cell) -> Request:
        preamble, message = wording(cell.prompt, cell.state)
        return Request(Context(encode_prompt(tokenizer, message, preamble)), cell.seed)

    return Arm(base, request)


def teacher_arm(base: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, teacher: Teacher, mixing: np.ndarray) -> Arm:
    words = token_weights(base, tokenizer)

    @cache
    def word_bias(state: Vad) -> torch.Tensor:
        return torch.tensor(mixing @ state * teacher.word_gain).to(words) @ words

    def request(cell: Cell) -> Request:
        weights = mixing @ cell.state * teacher.mood_gain
        moods = guides(tokenizer, cell.prompt, teacher.moods.wording(cell.seed), weights)
        penalty = teacher.repeat_penalty * max(map(abs, cell.state))
        return Request(Context(encode_prompt(tokenizer, cell.prompt)), cell.seed, moods, word_bias(cell.state), penalty)

    return Arm(base, request)
