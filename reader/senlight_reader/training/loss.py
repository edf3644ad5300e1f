"""The multi-task loss. A label that an example lacks costs nothing and gives no gradient."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from senlight_affect.labels import CLASSES, FLAGS
from senlight_corpora.examples import Labels
from senlight_reader.network import pad_moments, probabilities
from senlight_reader.outputs import BINS, LOGITS, SPANS

# Modes carry safety. The bins' cross-entropy has a large floor, and mostly shapes their spread.
HEAD_WEIGHTS = {"bins": 0.3, "family": 0.4, "mode": 1.0, "subtext": 0.4, "intent": 0.3, "flags": 1.0}


class Targets(NamedTuple):
    values: Tensor
    """[batch, LOGITS]: bin shares, 1 for each right class, flag shares; NaN where there is no label."""
    pad: Tensor

    @classmethod
    def of(cls, labelled: Sequence[Labels], device: torch.device) -> Self:
        values, pad = np.full((len(labelled), LOGITS), np.nan), np.full((len(labelled), 3), np.nan)
        for row, labels in enumerate(labelled):
            if labels.bins is not None:
                values[row, BINS], pad[row] = labels.bins.ravel(), labels.pad
            for head, right in labels.classes.items():
                values[row, SPANS[head]] = [name in right for name in CLASSES[head]]
            values[row, SPANS["flags"]] = [labels.flags.get(flag, np.nan) for flag in FLAGS]
        return cls(*(torch.tensor(array, dtype=torch.float32, device=device) for array in (values, pad.clip(-1, 1))))


def head_losses(logits: Tensor, targets: Targets) -> dict[str, Tensor]:
    """[batch] for each head."""
    known, values = ~targets.values.isnan(), targets.values.nan_to_num()
    losses = {"bins": -(values[:, BINS] * logits[:, BINS].unflatten(-1, (3, -1)).log_softmax(-1).flatten(1)).sum(-1)}
    for head in CLASSES:
        span = SPANS[head]
        # The chance of any right class. With no label every class is right.
        right = (values[:, span] > 0) | ~known[:, span]
        losses[head] = logits[:, span].logsumexp(-1) - logits[:, span].masked_fill(~right, -torch.inf).logsumexp(-1)
    flags = SPANS["flags"]
    entropies = binary_cross_entropy_with_logits(logits[:, flags], values[:, flags], reduction="none")
    return losses | {"flags": (entropies * known[:, flags]).sum(-1)}


def example_losses(logits: Tensor, targets: Targets, pad_weight: float) -> Tensor:
    errors = (pad_moments(probabilities(logits))[0] - targets.pad.nan_to_num()) * ~targets.pad.isnan()
    weighted = (HEAD_WEIGHTS[head] * loss for head, loss in head_losses(logits, targets).items())
    return sum(weighted, pad_weight * errors.square().sum(-1))
