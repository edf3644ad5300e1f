"""Whether the state turns attention toward the words that match it."""

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_affect.vad import AXES
from senlight_injection.attach import twin
from senlight_tokenizer.chat import encode_prompt

MESSAGE = "It was {}, or maybe {}."
REPLY = "Well, I would say that it was"
WORD_PAIRS = {
    "valence": "lovely/awful happy/sad pleasant/nasty good/bad beautiful/ugly superb/dreadful kind/cruel fun/painful",
    "arousal": "exciting/calm frantic/quiet intense/mild wild/sleepy thrilling/dull loud/soft fast/slow fierce/placid",
    "dominance": "strong/weak bold/timid powerful/helpless sure/unsure firm/meek mighty/feeble bossy/shy proud/humble",
}


@torch.no_grad()
def attention_shifts(injected: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> dict[str, list[float]]:
    """For each pair of opposite words in a message: the high word's share of the attention that a fixed reply pays
    to the two, at state +1 minus at state -1. Averaged over both word orders; summed over layers and heads."""
    model = twin(injected)
    model.set_attn_implementation("eager")
    reply = tokenizer.encode(REPLY, add_special_tokens=False)

    def first_word_shift(axis: int, first: str, second: str) -> float:
        ids, without_first, without_second = (
            encode_prompt(tokenizer, MESSAGE.format(*words)).ids
            for words in ((first, second), ("x", second), (first, "x"))
        )
        affect = torch.zeros(2, 3)
        affect[:, axis] = torch.tensor([1, -1])
        inputs = torch.tensor([[*ids, *reply]] * 2, device=model.device)
        layers = model.base_model(input_ids=inputs, affect=affect, output_attentions=True).attentions
        paid = torch.stack(layers)[:, :, :, len(ids) - 1 :].sum((0, 2, 3))
        to_first, to_second = (paid[:, _differing(ids, other)].mean(1) for other in (without_first, without_second))
        high, low = (to_first / (to_first + to_second)).tolist()
        return high - low

    return {
        name: [
            (first_word_shift(axis, high, low) - first_word_shift(axis, low, high)) / 2
            for high, low in (pair.split("/") for pair in WORD_PAIRS[name].split())
        ]
        for axis, name in enumerate(AXES)
    }


def _differing(ids: tuple[int, ...], other: tuple[int, ...]) -> slice:
    start = next(place for place, (a, b) in enumerate(zip(ids, other, strict=False)) if a != b)
    tail = next(place for place, (a, b) in enumerate(zip(ids[::-1], other[::-1], strict=False)) if a != b)
    return slice(start, len(ids) - tail)
