"""The settings of `senlight ablate`."""

from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from senlight_configs.model_folders import DEFAULT_MODEL
from senlight_configs.schema import LayerRange, PromptSource, Sampling, Settings


class Judges(Settings):
    sst2: str = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    """A two-class sentiment model whose second class is the positive one."""
    regressor: str = "report"
    """A shipped regressor, or a folder from `senlight fit-judge`."""


class AblationConfig(Settings):
    model: str = DEFAULT_MODEL
    base: str | None = None
    """Where the base model is, if not where it was at training time."""
    seed: NonNegativeInt = 0
    prompts: list[PromptSource] = Field(min_length=1)
    levels: list[Annotated[float, Field(ge=-1, le=1)]] = Field([-1.0, 0.0, 1.0], min_length=2)
    """Each axis takes each level; the grid is every combination."""
    blocks_per_prompt: PositiveInt = 1
    """A block is one state for each level, and holds every level of every axis. Levels squared is the whole grid."""
    sampling: Sampling = Sampling()
    teacher_prompts: int | None = Field(None, ge=3)
    """The teacher, at seven passes a token, answers only this many of the prompts."""
    side_prompts: int | None = Field(None, ge=3)
    """The same for the strength curves, layer ranges and variants."""
    strengths: tuple[PositiveFloat, ...] = ()
    """Multiples of the tuned strength at which injection and CAA also run."""
    layer_ranges: tuple[LayerRange, ...] = ()
    """Further arms: the same weights, switched off outside each range."""
    variants: dict[str, str] = Field(default_factory=dict)
    """Further arms by name: run folders trained at another site, rank or layer range."""
    questions: PromptSource = PromptSource(source="easy")
    """For QA accuracy: `easy` (ours), `arc-easy`, or a JSON Lines file of query, choices and gold."""
    judges: Judges = Judges()
    resamples: PositiveInt = 2000

    @model_validator(mode="after")
    def _grid_is_sound(self) -> Self:
        if sorted(set(self.levels)) != self.levels:
            raise ValueError("levels must ascend, with none repeated")
        if self.blocks_per_prompt > len(self.levels) ** 2:
            raise ValueError(f"{len(self.levels) ** 2} blocks already cover the whole grid; lower blocks_per_prompt")
        return self
