"""`Reader`: conversations in, readings out."""

import hashlib
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from cachetools import LRUCache

from senlight_affect.contract import HISTORY
from senlight_affect.errors import InputError
from senlight_affect.messages import Conversation, Message
from senlight_affect.reading import Reading
from senlight_configs.loading import validated
from senlight_reader.decoding import decode
from senlight_reader.engines import Floats, onnx_engine, torch_engine
from senlight_reader.escalation import Escalation
from senlight_reader.inputs import SLOT_WIDTH, Windower, state_slots, visible
from senlight_reader.manifest import read_manifest, reader_folder

Readable = str | Conversation | Sequence[Message | Mapping[str, Any]]
"""One message's text, or `v1/affect` messages that end with the one to rate."""
CHUNK = 512
TOKENS_IN_A_BATCH = 512
CACHED_MESSAGES = 8192


class _Encoded(NamedTuple):
    vector: Floats
    outputs: Floats
    """One row for each window."""
    shares: Floats
    """Each window's share of the tokens."""


class Reader:
    """Safe to share between threads. It keeps no conversation, only vectors of recent messages under their hashes."""

    def __init__(
        self,
        model: str | Path | None = None,
        *,
        threads: int | None = None,
        escalation: Escalation | None = None,
        engine: Literal["onnx", "torch"] = "onnx",
    ) -> None:
        """`model` is a shipped reader, a run folder or an export. `engine="torch"` is the float32 reference."""
        if engine not in ("onnx", "torch"):
            raise InputError(f"engine is 'onnx' or 'torch'; got {engine!r}")
        self.folder = reader_folder(model)
        self.manifest, self.escalation = read_manifest(self.folder), escalation
        self._engine, tokenizer = (
            onnx_engine(self.folder, self.manifest, threads) if engine == "onnx" else torch_engine(self.folder)
        )
        self._windows = Windower(tokenizer, self.manifest.reader)
        self._vectors = LRUCache[bytes, Floats](CACHED_MESSAGES)
        self._lock = threading.Lock()

    def read(self, messages: Readable) -> Reading:
        return self._read_chunk([as_conversation(messages)])[0]

    def read_many(self, inputs: Iterable[Readable]) -> Iterator[Reading]:
        """Lazily and in order, in flat memory. Each reading is the one that `read` would give."""
        if isinstance(inputs, str):
            raise InputError("read_many takes several inputs; use read for one text")
        conversations = (as_conversation(one, f"input {index}") for index, one in enumerate(inputs))
        while chunk := list(islice(conversations, CHUNK)):
            yield from self._read_chunk(chunk)

    def _read_chunk(self, conversations: Sequence[Conversation]) -> list[Reading]:
        seen = [visible(conversation.history) for conversation in conversations]
        vectors = self._vectors_of({message.message for messages in seen for message in messages if message.message})
        history = np.zeros((len(seen), HISTORY, self.manifest.reader.message_width), np.float32)
        for slots, messages in zip(history, seen, strict=True):
            for slot, message in zip(slots[::-1], reversed(messages), strict=False):
                slot[:] = vectors[message.message] if message.message else 0
        state = np.stack([state_slots(conversation.history) for conversation in conversations])
        encoded = self._encode([conversation.target for conversation in conversations], history, state)
        readings = [
            decode(one.outputs, one.shares, conversation.history, self.manifest)
            for one, conversation in zip(encoded, conversations, strict=True)
        ]
        if self.escalation:
            return self.escalation.reviewed(conversations, readings, self.manifest.unsure_below)
        return readings

    def _vectors_of(self, texts: set[str]) -> dict[str, Floats]:
        with self._lock:
            known = {text: vector for text in texts if (vector := self._vectors.get(_key(text))) is not None}
        if new := list(texts - known.keys()):
            history = np.zeros((len(new), HISTORY, self.manifest.reader.message_width), np.float32)
            encoded = self._encode(new, history, np.zeros((len(new), HISTORY + 1, SLOT_WIDTH), np.float32))
            known |= {text: one.vector for text, one in zip(new, encoded, strict=True)}
        return known

    def _encode(self, texts: Sequence[str], history: Floats, state: Floats) -> list[_Encoded]:
        """Only windows of exactly one length share a batch: nothing is padded, so neighbours change nothing."""
        windows = self._windows(texts)
        owners = np.array([owner for owner, pieces in enumerate(windows) for _ in pieces])
        ids = [piece for pieces in windows for piece in pieces]
        by_length = defaultdict(list)
        for place, piece in enumerate(ids):
            by_length[len(piece)].append(place)
        results: dict[int, tuple[Floats, Floats, int]] = {}
        for length, places in by_length.items():
            size = max(1, TOKENS_IN_A_BATCH // length)
            for batch in (places[start : start + size] for start in range(0, len(places), size)):
                rows = owners[batch]
                vectors, outputs = self._engine(np.array([ids[p] for p in batch], np.int64), history[rows], state[rows])
                results.update(zip(batch, zip(vectors, outputs, [length] * len(batch), strict=True), strict=True))

        encoded, in_order = [], (results[place] for place in range(len(ids)))
        for pieces in windows:
            vectors, outputs, lengths = map(np.array, zip(*islice(in_order, len(pieces)), strict=True))
            shares = (lengths / lengths.sum()).astype(np.float32)
            encoded.append(_Encoded(shares @ vectors, outputs, shares))
        with self._lock:
            self._vectors.update((_key(text), one.vector) for text, one in zip(texts, encoded, strict=True))
        return encoded


def as_conversation(messages: Readable, origin: str = "") -> Conversation:
    if isinstance(messages, Conversation):
        return messages
    listed = [{"role": "user", "message": messages}] if isinstance(messages, str) else messages
    return validated(Conversation, {"messages": listed}, origin)


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
