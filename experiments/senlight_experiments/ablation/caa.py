"""Contrastive activation addition: mean differences of the residual stream between opposite moods."""

from collections.abc import Sequence

import torch
from transformers import PreTrainedModel

from senlight_affect.vad import AXES
from senlight_configs.schema import InjectionSpec
from senlight_configs.teacher import Moods
from senlight_experiments.ablation.trials import Bench
from senlight_injection.attach import biases, inject, twin
from senlight_injection.decoder import Context, Decoder, padded
from senlight_injection.families import decoder_layers
from senlight_injection.guidance import mood_contexts
from senlight_injection.sampling import SCORING_BATCH_SIZE, Request, derive_seed, sample, stop_tokens


def caa_vectors(bench: Bench, moods: Moods, prompts: Sequence[str], seed: int) -> torch.Tensor:
    """[layer, axis, width]: over replies sampled under each mood, the high mean minus the low mean."""
    requests = []
    for axis in AXES:
        pairs = getattr(moods, axis)
        poles = [mood_contexts(bench.tokenizer, prompt, pairs[n % len(pairs)]) for n, prompt in enumerate(prompts)]
        requests += [Request(pole[end], derive_seed(seed, axis, n)) for end in (0, 1) for n, pole in enumerate(poles)]
    replies = sample(bench.base, requests, bench.sampling, stop_tokens(bench.base, bench.tokenizer))
    contexts = [request.context for request in requests]
    batches = [slice(start, start + SCORING_BATCH_SIZE) for start in range(0, len(requests), SCORING_BATCH_SIZE)]
    means = torch.cat([_mean_residuals(bench.base, contexts[rows], replies[rows]) for rows in batches], dim=1)
    high, low = means.unflatten(1, (len(AXES), 2, len(prompts))).mean(3).unbind(2)
    return high - low


@torch.no_grad()
def _mean_residuals(base: PreTrainedModel, contexts: list[Context], replies: list[list[int]]) -> torch.Tensor:
    """[layer, reply, width]: each layer's output, averaged over a reply's tokens."""
    ids, mask = padded(replies, "right", base.device)
    model = twin(base)
    decoder, means = Decoder(model, contexts, ids.shape[1]), []
    shares = mask / mask.sum(1, keepdim=True)
    for layer in decoder_layers(model):
        layer.register_forward_hook(lambda _, __, out: means.append(torch.einsum("btw,bt->bw", out.float(), shares)))
    # Without the mask all rows go through in one pass, which the hooks rely on. Padding comes last and is unseen.
    decoder.feed(ids)
    return torch.stack(means)


@torch.no_grad()
def caa_model(base: PreTrainedModel, vectors: torch.Tensor, first: int, stop: int) -> PreTrainedModel:
    """A twin of `base` that adds the vectors after each layer of the range, which share one dose."""
    model = inject(twin(base), InjectionSpec(site="residual", form="constant", layers=(first, stop)))
    for bias, layer_vectors in zip(biases(model).values(), vectors[first:stop], strict=True):
        bias.up.copy_(layer_vectors / (stop - first))
    return model
