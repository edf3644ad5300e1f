"""A batch of prompts with a key-value cache, in which whatever the rows have in common is computed once."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from transformers import PreTrainedModel

from senlight_affect.errors import InputError
from senlight_affect.vad import NEUTRAL, Vad
from senlight_injection.attach import biases
from senlight_injection.cache import Cursor, reserved_cache
from senlight_tokenizer.chat import EncodedPrompt

T = TypeVar("T", bound=Hashable)
# How many padding tokens cost as much as one more forward pass.
CPU_PADDING_PER_PASS = 32
GPU_PADDING_PER_PASS = 4096


@dataclass(frozen=True)
class Context:
    prompt: EncodedPrompt
    state: Vad = NEUTRAL


def _distinct(items: Sequence[T]) -> tuple[list[T], list[int]]:
    """The distinct items, and each item's place among them."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), [places[item] for item in items]


def padded(rows: Sequence[Sequence[int]], side: str, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Ids and their mask."""
    tensors = [torch.tensor(row, dtype=torch.long) for row in rows]
    ids = torch.nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=-1, padding_side=side).to(device)
    return ids.clamp(min=0), ids >= 0


def _tight_blocks(mask: torch.Tensor) -> Iterator[tuple[slice | torch.Tensor, slice]]:
    """Groups of rows of similar length, each with the columns that it uses."""
    lengths, order = mask.sum(1).sort(descending=True, stable=True)
    start, end = 0, int(lengths.count_nonzero())
    allowed = CPU_PADDING_PER_PASS if mask.is_cpu else GPU_PADDING_PER_PASS
    while start < end:
        padding = (lengths[start] - lengths[start:end]).cumsum(0)
        rows = order[start : start + int((padding <= allowed).sum())]
        used = mask[rows].any(0).nonzero()
        yield rows, slice(int(used[0]), int(used[-1]) + 1)
        start += len(rows)


def to_logits(model: PreTrainedModel, hidden: torch.Tensor) -> torch.Tensor:
    head = model.get_output_embeddings()
    logits = head(hidden.to(head.weight.dtype)).float()
    cap = getattr(model.config, "final_logit_softcapping", None)
    return cap * torch.tanh(logits / cap) if cap else logits


def check_fits(model: PreTrainedModel, prompt_length: int, new_tokens: int) -> None:
    limit = model.config.get_text_config().max_position_embeddings
    if prompt_length + new_tokens > limit:
        raise InputError(f"a prompt of {prompt_length} tokens and {new_tokens} new ones exceed the model's {limit}")


class Decoder:
    """`hidden` is each row's latest hidden state, from which the next token is predicted."""

    def __init__(self, model: PreTrainedModel, contexts: Sequence[Context], new_tokens: int) -> None:
        # On a PEFT wrapper `base_model` is not the backbone. The model inside it keeps the adapters.
        self.model = model.get_base_model() if hasattr(model, "get_base_model") else model
        self.steered = any(any(context.state) for context in contexts)
        if self.steered and not biases(model):
            raise InputError("this model is not injected, so it would ignore the state")
        rows, row_of_context = _distinct(contexts)
        cuts = self._preamble_lengths(rows, new_tokens)
        preambles, preamble_of_row = _distinct(
            [(row.prompt.ids[:cut], row.state) for row, cut in zip(rows, cuts, strict=True)]
        )
        rests = [row.prompt.ids[cut:] for row, cut in zip(rows, cuts, strict=True)]
        self.cursor = Cursor(len(preambles), capacity=max(cuts) + max(map(len, rests)) + new_tokens)
        self.cache = reserved_cache(model.config.get_text_config().num_hidden_layers, self.cursor)
        self.states = torch.tensor([state for _, state in preambles], device=model.device)
        self.mask = torch.zeros(len(preambles), 0, dtype=torch.bool, device=model.device)
        self.hidden = torch.zeros(len(preambles), 0, device=model.device)
        if max(cuts):
            self.feed(*padded([ids for ids, _ in preambles], "left", model.device))
        self.select(preamble_of_row)
        self.feed(*padded(rests, "left", model.device))
        self.select(row_of_context)

    def _preamble_lengths(self, rows: Sequence[Context], new_tokens: int) -> list[int]:
        longest = max(len(row.prompt.ids) for row in rows)
        check_fits(self.model, longest, new_tokens)
        # Sharing puts padding in the middle of a row, and a sliding window would count it.
        window = getattr(self.model.config.get_text_config(), "sliding_window", None)
        share = not window or 2 * longest + new_tokens <= window
        return [row.prompt.preamble_length if share else 0 for row in rows]

    def feed(self, ids: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        """Appends tokens to every row and returns their hidden states. Most of the padding is never computed."""
        seen = self.mask.shape[1]
        self.mask = torch.cat([self.mask, torch.ones_like(ids, dtype=torch.bool) if mask is None else mask], dim=1)
        positions = (self.mask.cumsum(1)[:, seen:] - 1).clamp(min=0)
        width = self.model.config.get_text_config().hidden_size
        hidden = torch.zeros(*ids.shape, width, device=ids.device)
        for rows, columns in [(slice(None), slice(0, ids.shape[1]))] if mask is None else _tight_blocks(mask):
            self.cursor.rows, self.cursor.column = rows, seen + columns.start
            output = self.model.base_model(
                input_ids=ids[rows, columns],
                attention_mask=self.mask[rows, : seen + columns.stop],
                position_ids=positions[rows, columns],
                cache=self.cache,
                use_cache=True,
                **({"affect": self.states[rows]} if self.steered else {}),
            )
            hidden[rows, columns] = output.last_hidden_state.to(hidden)
        self.hidden = hidden[:, -1]
        return hidden

    def select(self, rows: list[int]) -> None:
        """Keeps these rows, in this order; a row may repeat."""
        if rows != list(range(len(self.mask))):
            index = torch.tensor(rows, device=self.mask.device)
            self.cache.batch_select_indices(index)
            self.cursor.batch = len(rows)
            self.states, self.mask, self.hidden = self.states[index], self.mask[index], self.hidden[index]
