"""A second opinion from an LLM on the least confident readings. Off unless asked for, since it sends the text away."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial

from senlight_affect.errors import InputError
from senlight_affect.messages import Conversation, previous_pad
from senlight_affect.pressure import pressure_change
from senlight_affect.reading import Reading
from senlight_corpora.endpoint import Endpoint
from senlight_corpora.teacher import rated_labels
from senlight_reader.inputs import visible

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Escalation:
    endpoint: Endpoint
    below: float | None = None
    """Readings with less confidence than this are sent. The default sends a fifth of the reader's dev data."""

    def reviewed(
        self, conversations: Sequence[Conversation], readings: Sequence[Reading], unsure_below: float
    ) -> list[Reading]:
        review = partial(self._review, unsure_below if self.below is None else self.below)
        with ThreadPoolExecutor(self.endpoint.workers) as pool:
            return list(pool.map(review, conversations, readings))

    def _review(self, below: float, conversation: Conversation, reading: Reading) -> Reading:
        """Confidence is about PAD, so only PAD and the family are replaced: an LLM can never undo a crisis."""
        if reading.confidence >= below:
            return reading
        try:
            labels = rated_labels(self.endpoint, [*visible(conversation.history), conversation.messages[-1]])
        except InputError as error:
            log.warning("escalation failed, so the reader's own reading stands: %s", error)
            return reading
        assert labels.pad is not None and labels.bins is not None
        return replace(
            reading,
            pad=labels.pad,
            pad_bins=labels.bins.round(5).tolist(),
            family=min(labels.classes["family"]),
            d_pressure_raw=pressure_change(previous_pad(conversation.history), labels.pad),
            source="escalated",
        )
