"""The messages of the `v1/affect` protocol, checked in one place for Python, the command line and HTTP."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from senlight_affect.pressure import MOST_PRESSURE

MOST_CHARACTERS = 100_000
"""In one message, and in all that one HTTP request has read."""

Coordinate = Annotated[float, Field(allow_inf_nan=False)]


def clean_text(text: str) -> str:
    # JSON can carry half of a surrogate pair, as when a client cuts an emoji in two, but no tokenizer takes one.
    whole = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return re.sub(r"\n{3,}", "\n\n", re.sub(r"\r\n?", "\n", whole)).strip()


def _clamped(least: float, most: float) -> AfterValidator:
    return AfterValidator(lambda value: min(max(value, least), most))


class Message(BaseModel):
    """Text, a snapshot of the speaker's state, or both. Unknown keys are ignored."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    role: Literal["user", "assistant"]
    message: str | None = None
    pad: Annotated[tuple[Coordinate, ...], Field(min_length=3, max_length=3)] | None = None
    """Kept as sent: the model sees it clamped to [-1, 1], but the protocol takes pressure from the raw values."""
    pressure: Annotated[float, _clamped(0.0, MOST_PRESSURE)] | None = None
    vitality: Annotated[float, _clamped(-30.0, 100.0)] | None = None
    """Accepted, and never shown to the model."""

    @field_validator("message", mode="before")
    @classmethod
    def _cleaned(cls, value: Any) -> str | None:
        if value is None:
            return None
        if len(text := str(value)) > MOST_CHARACTERS:
            raise ValueError(f"the text is longer than {MOST_CHARACTERS} characters")
        if not (text := clean_text(text)):
            raise ValueError("the text is blank")
        return text

    @field_validator("pad")
    @classmethod
    def _cannot_overflow(cls, pad: tuple[float, ...] | None) -> tuple[float, ...] | None:
        return pad and tuple(min(max(value, -1e300), 1e300) for value in pad)

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.message is None and not self.has_state:
            raise ValueError("needs text under the key `message`, or one of pad, pressure and vitality")
        return self

    @property
    def has_state(self) -> bool:
        return (self.pad, self.pressure, self.vitality) != (None, None, None)


class Conversation(BaseModel):
    """Messages, oldest first. The last is the one to rate."""

    model_config = ConfigDict(frozen=True)

    messages: tuple[Message, ...]

    @field_validator("messages")
    @classmethod
    def _ends_with_a_target(cls, messages: tuple[Message, ...]) -> tuple[Message, ...]:
        if not messages:
            raise ValueError("needs at least one message")
        if messages[-1].role != "user":
            raise ValueError("the role of the last message must be `user`")
        if messages[-1].has_state:
            raise ValueError("the last message is the one to rate, so it cannot have pad, pressure or vitality")
        return messages

    @property
    def history(self) -> tuple[Message, ...]:
        return self.messages[:-1]

    @property
    def target(self) -> str:
        return self.messages[-1].message or ""


def previous_pad(history: Sequence[Message]) -> tuple[float, ...] | None:
    """The latest user PAD, however far back."""
    return next((message.pad for message in reversed(history) if message.role == "user" and message.pad), None)
