"""The `affect` keyword: its shapes, its checks, and its way through stock `generate`.

`affect` is three numbers for every token, [batch, 3] for each row, or [batch, seq, 3] for each token.
"""

from typing import Any

import torch
from transformers import Cache, PreTrainedModel

from senlight_affect.errors import InputError


def as_affect(value: Any, batch: int, length: int, device: torch.device) -> torch.Tensor:
    """`value` as [batch, 3] or [batch, length, 3]. A size of 1 is not broadcast: that would hide a mistake."""
    affect = torch.as_tensor(value, dtype=torch.float32, device=device)
    if affect.shape == (3,):
        affect = affect.expand(batch, 3)
    if affect.shape not in ((batch, 3), (batch, length, 3)):
        raise InputError(f"affect has shape {list(affect.shape)}; expected [3], [{batch}, 3] or [{batch}, {length}, 3]")
    if not torch.compiler.is_compiling() and not affect.is_meta and not (affect.abs() <= 1).all():
        raise InputError("affect must hold numbers from -1 to 1, and no NaN")
    return affect


def first_given(*candidates: torch.Tensor | None) -> torch.Tensor:
    for candidate in candidates:
        if candidate is not None:
            return candidate
    raise InputError("affect needs input_ids or inputs_embeds to apply to")


def generate(self: PreTrainedModel, inputs: torch.Tensor | None = None, *args: Any, **kwargs: Any) -> Any:
    """Stock `generate`, plus `affect`. Per-token states cover the whole prompt, cached part included."""
    if kwargs.get("affect") is not None:
        prompt = first_given(kwargs.get("attention_mask"), kwargs.get("inputs_embeds"), inputs, kwargs.get("input_ids"))
        # Beams and num_return_sequences repeat only tensors, and only along the first dimension.
        kwargs["affect"] = as_affect(kwargs["affect"], prompt.shape[0], prompt.shape[1], prompt.device)
    return type(self).generate(self, inputs, *args, **kwargs)


def prepare_inputs_for_generation(
    self: PreTrainedModel,
    input_ids: torch.Tensor,
    cache: Cache | None = None,
    inputs_embeds: torch.Tensor | None = None,
    affect: torch.Tensor | None = None,
    **kwargs: Any,
) -> dict[str, Any]:
    """Picks the states of the tokens in this step. New tokens keep the prompt's last state.

    `generate` reads this signature to decide which keywords it accepts, so the names matter.
    """
    inputs = type(self).prepare_inputs_for_generation(
        self, input_ids, cache=cache, inputs_embeds=inputs_embeds, **kwargs
    )
    if affect is not None and affect.ndim == 3:
        # Count from the cache: position ids skip padding, and chunked prefill does not end at the last token.
        seen = 0 if cache is None else cache.get_seq_length()
        count = first_given(inputs.get("inputs_embeds"), inputs.get("input_ids")).shape[1]
        affect = affect[:, (torch.arange(count, device=affect.device) + seen).clamp(max=affect.shape[1] - 1)]
    return inputs | {"affect": affect}
