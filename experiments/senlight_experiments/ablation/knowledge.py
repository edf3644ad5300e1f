"""Whether extreme states cost a model its knowledge: multiple-choice accuracy at the corners of the cube."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from transformers import PreTrainedTokenizerBase

from senlight_affect.vad import Vad
from senlight_corpora.questions import Question
from senlight_experiments.ablation.arms import Arm
from senlight_experiments.ablation.design import Cell
from senlight_injection.sampling import reply_nll

CORNERS = [Vad(*corner) for corner in product((-1.0, 1.0), repeat=3)]


def accuracy_at_corners(arm: Arm, tokenizer: PreTrainedTokenizerBase, questions: Sequence[Question]) -> list[float]:
    """Each question's accuracy over two opposite corners. The answer is the choice with the lowest NLL a token."""
    contexts, replies = [], []
    for number, question in enumerate(questions):
        for corner in (CORNERS[number % 4], CORNERS[-1 - number % 4]):
            contexts += [arm.request(Cell(question.query, corner, 0)).context] * len(question.choices)
            replies += [tokenizer.encode(c[0].upper() + c[1:], add_special_tokens=False) for c in question.choices]
    losses = iter(reply_nll(arm.model, contexts, replies))
    return [
        sum(int(np.argmin([next(losses) for _ in question.choices])) == question.gold for _ in range(2)) / 2
        for question in questions
    ]
