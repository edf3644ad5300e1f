"""Sampling and scoring replies in batches that mix prompts and states."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from tqdm import tqdm
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from senlight_configs.schema import Sampling
from senlight_injection.decoder import Context, Decoder, padded, to_logits
from senlight_injection.guidance import repeating_tokens, with_word_bias

MAX_BATCH_TOKENS = 24_000
SCORING_BATCH_SIZE = 96


@dataclass(frozen=True)
class Request:
    context: Context
    seed: int
    """Fixes the reply's random draws, whichever requests share its batch."""
    guides: tuple[tuple[float, Context], ...] = ()
    """Guided decoding: each context's logits are added with its weight."""
    word_bias: torch.Tensor | None = None
    """Guided decoding: a bias for each token of the vocabulary."""
    repeat_penalty: float = 0.0

    @property
    def contexts(self) -> list[Context]:
        return [self.context, *(context for _, context in self.guides)]


def derive_seed(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])


def stop_tokens(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> set[int]:
    configured = model.generation_config.eos_token_id
    tokens = {tokenizer.eos_token_id, *(configured if isinstance(configured, list) else [configured])}
    return tokens - {None}


def _batches(lengths: Sequence[int], most_rows: int, description: str) -> Iterator[list[int]]:
    """Indices in evenly sized batches of similar length, longest first so that a memory error comes at once."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    with tqdm(total=len(order), desc=description, unit="reply", delay=5, leave=False) as progress:
        while order:
            room = max(1, min(most_rows, MAX_BATCH_TOKENS // lengths[order[0]]))
            size = -(-len(order) // -(-len(order) // room))
            batch, order = order[:size], order[size:]
            yield batch
            progress.update(len(batch))


@torch.no_grad()
def sample(model: PreTrainedModel, requests: Sequence[Request], sampling: Sampling, stops: set[int]) -> list[list[int]]:
    """The token ids of each reply, with its stop token if it reached one."""
    width = max((len(request.contexts) for request in requests), default=1)
    lengths = [
        width * (max(len(context.prompt.ids) for context in request.contexts) + sampling.max_new_tokens)
        for request in requests
    ]
    replies: dict[int, list[int]] = {}
    for batch in _batches(lengths, max(1, sampling.batch_size // width), "sampling"):
        replies.update(zip(batch, _sample_batch(model, [requests[i] for i in batch], sampling, stops), strict=True))
    return [replies[index] for index in range(len(requests))]


def _sample_batch(
    model: PreTrainedModel, requests: list[Request], sampling: Sampling, stops: set[int]
) -> list[list[int]]:
    steps, device = sampling.max_new_tokens, model.device
    decoder = Decoder(model, [context for request in requests for context in request.contexts], steps)
    owners = torch.tensor([index for index, request in enumerate(requests) for _ in request.contexts], device=device)
    weights = torch.tensor([w for request in requests for w in (1.0, *(w for w, _ in request.guides))], device=device)
    draws = torch.tensor(np.stack([np.random.default_rng(r.seed).random(steps, np.float32) for r in requests])).to(
        device
    )
    replies: list[list[int]] = [[] for _ in requests]
    running = set(range(len(requests)))
    for step in range(steps):
        # Logits are linear in the last hidden state, so guides are summed before the costly output head.
        present, slots = owners.unique(return_inverse=True)
        hidden = torch.zeros(len(present), decoder.hidden.shape[1], device=device)
        hidden.index_add_(0, slots, weights[:, None] * decoder.hidden)
        logits = to_logits(model, hidden)
        for row, index in enumerate(present.tolist()):
            if (bias := requests[index].word_bias) is not None:
                previous = torch.tensor((replies[index] or requests[index].context.prompt.ids)[-1:], device=device)
                logits[row] = with_word_bias(logits[row, None], bias[None], previous)[0]
                logits[row, repeating_tokens(replies[index])] -= requests[index].repeat_penalty
        tokens = _choose(logits, draws[present, step], sampling)
        for index, token in zip(present.tolist(), tokens.tolist(), strict=True):
            if index in running:
                replies[index].append(token)
                if token in stops or step == steps - 1:
                    running.remove(index)
        if not running:
            break
        # Dropping rows copies the cache, so wait until enough have ended.
        if len(running) <= 0.8 * len(present):
            rows = [row for row, owner in enumerate(owners.tolist()) if owner in running]
            decoder.select(rows)
            owners, weights, slots = owners[rows], weights[rows], slots[rows]
        decoder.feed(tokens[slots, None])
    return replies


def _choose(logits: torch.Tensor, draws: torch.Tensor, sampling: Sampling) -> torch.Tensor:
    if sampling.temperature == 0:
        return logits.argmax(-1)
    top = logits.topk(min(sampling.top_k, logits.shape[-1]))
    cumulative = (top.values / sampling.temperature).softmax(-1).cumsum(-1)
    rank = (cumulative[:, :-1] < draws[:, None]).sum(-1, keepdim=True)
    return top.indices.gather(1, rank).squeeze(1)


@torch.no_grad()
def reply_hidden_states(
    model: PreTrainedModel, contexts: Sequence[Context], replies: Sequence[Sequence[int]]
) -> list[torch.Tensor]:
    """For each reply, the hidden states [token, width] that predict its tokens."""
    lengths = [len(context.prompt.ids) + len(reply) for context, reply in zip(contexts, replies, strict=True)]
    found: dict[int, torch.Tensor] = {}
    for batch in _batches(lengths, SCORING_BATCH_SIZE, "scoring"):
        ids, mask = padded([replies[index][:-1] for index in batch], "right", model.device)
        decoder = Decoder(model, [contexts[index] for index in batch], ids.shape[1])
        hidden = decoder.hidden[:, None]
        if ids.shape[1]:
            hidden = torch.cat([hidden, decoder.feed(ids, mask)], dim=1)
        found.update((index, row[: len(replies[index])].clone()) for index, row in zip(batch, hidden, strict=True))
    return [found[index] for index in range(len(replies))]


@torch.no_grad()
def reply_nll(model: PreTrainedModel, contexts: Sequence[Context], replies: Sequence[Sequence[int]]) -> list[float]:
    """Each reply's negative log-likelihood, in nats a token."""
    hidden = torch.cat(reply_hidden_states(model, contexts, replies))
    targets = torch.tensor([token for reply in replies for token in reply], device=hidden.device)
    losses = [
        torch.nn.functional.cross_entropy(to_logits(model, states), tokens, reduction="none")
        for states, tokens in zip(hidden.split(128), targets.split(128), strict=True)
    ]
    return [part.mean().item() for part in torch.cat(losses).split([len(reply) for reply in replies])]
