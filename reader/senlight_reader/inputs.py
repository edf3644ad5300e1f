"""Text and state as the arrays that the network takes, in training and in reading alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from senlight_affect.contract import HISTORY, STATE_DIVISORS
from senlight_affect.messages import Message, clean_text, previous_pad
from senlight_configs.reader import ReaderSpec

STATE_WIDTH = len(STATE_DIVISORS)
SLOT_WIDTH = 3 + 2 * STATE_WIDTH
"""Is the user's, is the assistant's, has text; the state values; whether each is present."""
HAS_TEXT = 2
VALUES, PRESENT = 3, 3 + STATE_WIDTH


class Windower:
    """Cuts texts into overlapping windows of token ids, each with the encoder's own start and end tokens."""

    def __init__(self, tokenizer: Tokenizer, spec: ReaderSpec) -> None:
        self.tokenizer, self.prefix = tokenizer, spec.prefix
        tokenizer.no_padding()
        tokenizer.enable_truncation(spec.window, stride=spec.window // 4)
        # A user who types "</s>" gets plain text.
        tokenizer.encode_special_tokens = True

    def __call__(self, texts: Sequence[str]) -> list[list[list[int]]]:
        prepared = [self.prefix + clean_text(text) for text in texts]
        # Waking the tokenizer's threads costs more than one turn's text does.
        encodings = (
            self.tokenizer.encode_batch_fast(prepared) if len(texts) > 8 else map(self.tokenizer.encode, prepared)
        )
        return [[window.ids for window in (encoding, *encoding.overflowing)] for encoding in encodings]


def state_slots(history: Sequence[Message]) -> NDArray[np.float32]:
    """[HISTORY + 1, SLOT_WIDTH]: the latest messages, then the target's slot, which echoes the previous user PAD."""
    slots = np.zeros((HISTORY + 1, SLOT_WIDTH), np.float32)
    for slot, message in zip(slots[-2::-1], reversed(visible(history)), strict=False):
        slot[: HAS_TEXT + 1] = message.role == "user", message.role == "assistant", message.message is not None
        _write_state(slot, message.pad, message.pressure)
    _write_state(slots[-1], previous_pad(history), None)
    return slots


def visible(history: Sequence[Message]) -> list[Message]:
    """The messages that the model sees. One with nothing but vitality is not among them."""
    return [message for message in history if message.message or message.pad or message.pressure is not None][-HISTORY:]


def _write_state(slot: NDArray[np.float32], pad: Sequence[float] | None, pressure: float | None) -> None:
    if pad is not None:
        slot[VALUES : VALUES + 3], slot[PRESENT : PRESENT + 3] = np.clip(pad, -1, 1), 1
    if pressure is not None:
        slot[VALUES + 3], slot[PRESENT + 3] = pressure / STATE_DIVISORS[3], 1
