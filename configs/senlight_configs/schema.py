"""Typed settings that several commands share."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, model_validator

LayerRange = tuple[NonNegativeInt, PositiveInt]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class InjectionSpec(Settings):
    site: Literal["query", "value", "residual"] = "query"
    """Where the shift enters. Only `query` is a bias on attention scores; the others are ablations."""
    form: Literal["low_rank", "constant"] = "low_rank"
    """`constant` adds one vector for each axis, whatever the token."""
    rank: PositiveInt = 16
    layers: LayerRange | None = None
    """First layer and one past the last; all layers when unset."""

    @model_validator(mode="after")
    def _layers_ascend(self) -> Self:
        if self.layers and self.layers[0] >= self.layers[1]:
            raise ValueError("layers is [first, one past the last], so the second number must be larger")
        return self


class Sampling(Settings):
    max_new_tokens: PositiveInt = 32
    temperature: float = Field(default=0.7, ge=0)
    """0 takes the likeliest token."""
    top_k: PositiveInt = 50
    batch_size: PositiveInt = 192
    """The most sequences decoded at once. It changes speed and memory, not the random draws."""


class PromptSource(Settings):
    source: str
    """One of our sets, such as `chat-test`, or a text file with one prompt a line."""
    limit: PositiveInt | None = None
    """Use only this many prompts, from the top."""
