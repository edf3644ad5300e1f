"""Texts through the message encoder in padded batches. Training reads a message's first window."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from senlight_reader.inputs import Windower
from senlight_reader.network import MessageEncoder

BATCH = 64


def first_windows(windower: Windower, texts: Iterable[str]) -> dict[str, list[int]]:
    distinct = list(dict.fromkeys(texts))
    return {text: windows[0] for text, windows in zip(distinct, windower(distinct), strict=True)}


def encode(encoder: MessageEncoder, rows: Sequence[list[int]]) -> Tensor:
    padding, device = encoder.backbone.config.pad_token_id or 0, encoder.backbone.device
    ids = pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=padding)
    mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in rows])[:, None]
    return encoder(ids.to(device), mask.long().to(device))


@torch.no_grad()
def message_vectors(encoder: MessageEncoder, windower: Windower, texts: Iterable[str]) -> dict[str, Tensor]:
    ids = first_windows(windower, texts)
    by_length = sorted(ids, key=lambda text: len(ids[text]))
    vectors: dict[str, Tensor] = {}
    for start in tqdm(range(0, len(by_length), BATCH), desc="encoding", unit="batch"):
        batch = by_length[start : start + BATCH]
        vectors.update(zip(batch, encode(encoder.eval(), [ids[text] for text in batch]), strict=True))
    return vectors
