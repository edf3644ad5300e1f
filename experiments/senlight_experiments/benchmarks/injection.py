"""What injection costs in time and memory."""

import multiprocessing
import os
import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from senlight_configs.schema import Sampling
from senlight_corpora.prompt_sets import read_prompts
from senlight_experiments.ablation.arms import injected_arm
from senlight_experiments.ablation.design import factorial_cells
from senlight_experiments.benchmarks.timing import race
from senlight_injection.attach import twin
from senlight_injection.decoder import padded
from senlight_injection.sampling import sample
from senlight_injection.storage import load_base, load_base_of, load_injection

STATE = (-0.8, 0.6, 0.4)
LONG_CONTEXT = 4096
DECODED_TOKENS = 12


def injection_benchmarks(folder: Path, base_name: str | None) -> Iterator[dict[str, Any]]:
    base, tokenizer = load_base_of(folder, base_name)
    injected = load_injection(twin(base), folder)
    for rows, pairs in ((1, 21), (16, 5)):
        ids = torch.full((rows, 1), 100, device=base.device)
        ours, plain = (
            partial(_generate, injected, ids, DECODED_TOKENS, affect=STATE),
            partial(_generate, base, ids, DECODED_TOKENS),
        )
        ours(), plain()
        yield race(f"decoding, batch {rows}, injected against plain", rows * DECODED_TOKENS, ours, plain, pairs)

    arm, sampling = injected_arm(injected, tokenizer), Sampling()
    requests = [arm.request(cell) for cell in factorial_cells(read_prompts("chat-test", 18), (-1, 0, 1), 1, 0)]
    ids, mask = padded([request.context.prompt.ids for request in requests], "left", base.device)
    stock = {"attention_mask": mask, "affect": [request.context.state for request in requests], "do_sample": True}
    yield race(
        f"a grid of {len(requests)} replies, our sampler against one batch of stock generate",
        len(requests) * sampling.max_new_tokens,
        partial(sample, injected, requests, sampling, set()),
        partial(_generate, injected, ids, sampling.max_new_tokens, **stock),
        pairs=1,
    )

    length = min(LONG_CONTEXT, base.config.get_text_config().max_position_embeddings - 2)
    # With a fixed threshold glibc returns big tensors at once, so the peak is the model's and not the allocator's.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        peaks = [
            pool.submit(_peak_megabytes, base.name_or_path, weights, length).result() for weights in (folder, None)
        ]
    name = f"peak memory at {length} tokens, injected against plain"
    yield {"name": name, "unit": "MB", "ours": peaks[0], "baseline": peaks[1], "ratio": peaks[0] / peaks[1]}


def _generate(model: PreTrainedModel, ids: torch.Tensor, tokens: int, **options: Any) -> None:
    defaults = {"attention_mask": torch.ones_like(ids), "do_sample": False}
    # tolist() waits for an accelerator to finish.
    model.generate(ids, min_new_tokens=tokens, max_new_tokens=tokens, **defaults | options).tolist()


def _peak_megabytes(base_name: str, weights: Path | None, length: int) -> float:
    model, _ = load_base(base_name)
    options = {"affect": STATE} if weights else {}
    ids = torch.full((1, length), 100, device=model.device)
    _generate(load_injection(model, weights) if weights else model, ids, 2, **options)
    if model.device.type == "cuda":
        return torch.cuda.max_memory_allocated() / 1e6
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
