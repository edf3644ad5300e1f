"""A key-value cache that is reserved up front and can be filled a few rows at a time.

The stock cache copies its whole content for every new token, and takes every row at once, padding included.
"""

from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import Cache, DynamicLayer


@dataclass
class Cursor:
    """Where the next forward pass writes."""

    batch: int
    capacity: int
    rows: slice | torch.Tensor = field(default_factory=lambda: slice(None))
    column: int = 0


class _ReservedLayer(DynamicLayer):
    def __init__(self, cursor: Cursor) -> None:
        super().__init__()
        self.cursor = cursor
        self.store: torch.Tensor | None = None

    def get_seq_length(self) -> int:
        return self.cursor.column

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_args: Any, **_kwargs: Any) -> Any:
        cursor = self.cursor
        if self.store is None:
            # Zeros, because attention multiplies even masked values, and stray memory can hold NaN.
            self.store = keys.new_zeros(2, cursor.batch, keys.shape[1], cursor.capacity, keys.shape[3])
        stop = cursor.column + keys.shape[2]
        self.store[:, cursor.rows, :, cursor.column : stop] = torch.stack([keys, values])
        return self.store[:, cursor.rows, :, :stop].unbind()

    def batch_select_indices(self, indices: torch.Tensor) -> None:
        if self.store is not None:
            self.store = self.store[:, indices.to(self.store.device)]


def reserved_cache(depth: int, cursor: Cursor) -> Cache:
    return Cache(layers=[_ReservedLayer(cursor) for _ in range(depth)])
