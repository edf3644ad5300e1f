"""The guided teacher's two signals: contrasting mood prompts, and a weight for each word."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_configs.teacher import MoodPair
from senlight_corpora.lexicon import read_lexicon
from senlight_injection.decoder import Context
from senlight_tokenizer.chat import encode_prompt

FULL_BOOST_WITHIN = 5.0
NO_BOOST_BEYOND = 8.0
"""Distances below the likeliest token, in logits."""
STUTTER_SPAN = 3


def mood_contexts(tokenizer: PreTrainedTokenizerBase, prompt: str, pair: MoodPair) -> tuple[Context, Context]:
    high, low = (Context(encode_prompt(tokenizer, prompt, [("system", mood)])) for mood in (pair.high, pair.low))
    return high, low


def guides(
    tokenizer: PreTrainedTokenizerBase, prompt: str, pairs: Sequence[MoodPair], weights: Iterable[float]
) -> tuple[tuple[float, Context], ...]:
    """The `guides` of a sampling request, for one pair and one weight an axis."""
    return tuple(
        (sign * float(weight), context)
        for pair, weight in zip(pairs, weights, strict=True)
        if weight
        for sign, context in zip((1, -1), mood_contexts(tokenizer, prompt, pair), strict=True)
    )


def token_weights(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> torch.Tensor:
    """[axis, token]: the lexicon, laid over this model's vocabulary."""
    lexicon, special = read_lexicon(), set(tokenizer.added_tokens_decoder)
    weights = torch.zeros(model.config.get_text_config().vocab_size, 3)
    # Decoded after another token, since some tokenizers drop a leading space from the start of a text.
    anchor = tokenizer.encode("a", add_special_tokens=False)
    skip = len(tokenizer.decode(anchor))
    pairs = [[*anchor, token] for token in range(min(len(weights), len(tokenizer)))]
    for token, text in enumerate(tokenizer.batch_decode(pairs, clean_up_tokenization_spaces=False)):
        continues_a_word = text[skip : skip + 1].islower()
        known = [lexicon[word] for word in re.findall(r"\w+|[^\w\s]", text[skip:].lower()) if word in lexicon]
        stutters = len(set(known)) < len(known)
        if known and not stutters and not continues_a_word and token not in special:
            weights[token] = torch.tensor(known).mean(0)
    return weights.T.contiguous().to(model.device)


def with_word_bias(logits: torch.Tensor, bias: torch.Tensor, previous: torch.Tensor) -> torch.Tensor:
    """Adds `bias` [row, token], but promotes only plausible tokens, and never a row's `previous` one.

    Without these limits the cheapest way to high arousal is a row of exclamation marks.
    """
    gap = logits.amax(-1, keepdim=True) - logits
    plausibility = ((NO_BOOST_BEYOND - gap) / (NO_BOOST_BEYOND - FULL_BOOST_WITHIN)).clamp_(0, 1)
    return logits + torch.minimum(bias, bias * plausibility.scatter_(1, previous[:, None], 0))


def repeating_tokens(reply: Sequence[int]) -> list[int]:
    """The next tokens that would stutter, or say a pair of tokens again."""
    return list({*reply[-STUTTER_SPAN:], *(second for first, second in pairwise(reply) if first == reply[-1])})
