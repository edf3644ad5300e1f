"""Examples with their histories as tensors, in each of the forms that clients send."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import torch
from torch import Tensor

from senlight_affect.contract import HISTORY
from senlight_affect.messages import Message
from senlight_affect.pressure import PressureAccumulator, pressure_change
from senlight_corpora.examples import Example
from senlight_reader.inputs import state_slots, visible
from senlight_reader.network import Network, pad_moments, probabilities

Form = Literal["text", "text and pad", "text and all state", "state only"]


def texts_of(examples: Sequence[Example]) -> list[str]:
    earlier = [message.message for example in examples for message in example.history if message.message]
    return [example.text for example in examples] + earlier


class Histories:
    """A user's earlier state is the network's own reading of that turn, as written back, and never a label."""

    def __init__(self, network: Network, vectors: Mapping[str, Tensor]) -> None:
        stacked = torch.stack(list(vectors.values()))
        with torch.no_grad():
            pads = pad_moments(probabilities(network.heads(stacked)))[0].tolist()
        self.pads = dict(zip(vectors, map(tuple, pads), strict=True))
        self.places: dict[str | None, int] = {None: 0} | {text: place for place, text in enumerate(vectors, 1)}
        self.vectors = torch.cat([torch.zeros_like(stacked[:1]), stacked])

    def as_sent(self, history: Sequence[Message], form: Form) -> list[Message]:
        sent, pressure, previous = [], PressureAccumulator(), None
        for message in history:
            fields: dict[str, object] = {"pad": message.pad if form == "text and all state" else None}
            if message.role == "user" and message.message and form != "text":
                pad = self.pads[message.message]
                load, previous = pressure.add(pressure_change(previous, pad)), pad
                fields = {"pad": pad, "pressure": None if form == "text and pad" else load}
            sent.append(message.model_copy(update=fields | ({"message": None} if form == "state only" else {})))
        return sent

    def tensors(self, texts: Sequence[str], histories: Sequence[Sequence[Message]]) -> tuple[Tensor, Tensor, Tensor]:
        """The arguments of `Network.logits`."""
        earlier = [[self.places[message.message] for message in visible(history)] for history in histories]
        places = torch.tensor([[0] * (HISTORY - len(row)) + row for row in earlier])
        state = torch.from_numpy(np.stack([state_slots(history) for history in histories])).to(self.vectors.device)
        return self.vectors[[self.places[text] for text in texts]], self.vectors[places], state
