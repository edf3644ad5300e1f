"""The settings of `senlight train`."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from senlight_configs.schema import InjectionSpec, PromptSource, Sampling, Settings
from senlight_configs.teacher import Teacher


class Calibration(Settings):
    prompts: list[PromptSource] = Field(min_length=1)
    rounds: PositiveInt
    """Each round samples new replies, has the teacher score them, then trains on old and new."""
    replies_per_round: PositiveInt
    reply_tokens: PositiveInt
    steps_per_round: PositiveInt
    batch_size: PositiveInt
    """Replies in a step, over all processes."""
    optimizer: Literal["soap", "adam"] = "soap"
    """SOAP gets further in the same steps, but magnifies rounding: another thread count gives other weights."""
    learning_rate: PositiveFloat
    reverse_kl_share: float = Field(ge=0, le=1)
    """0 makes the student cover all that the teacher might say; 1 makes it avoid what the teacher would not."""
    checkpoint_every: PositiveInt = 10
    activation_checkpointing: bool = False


class Tuning(Settings):
    prompts: list[PromptSource] = Field(min_length=1)
    judge: str = "dev"
    """A shipped regressor, or a folder from `senlight fit-judge`."""
    rivals: bool = True
    """False tunes only the injection, which is enough for a model that is one variant in an ablation."""
    nll_budget: PositiveFloat
    """Every arm with a strength is set to this rise in NLL over the unsteered model."""
    screening_prompts: PositiveInt
    """Prompts for each candidate wording or layer. A prompt is asked in three states."""
    fitting_prompts: PositiveInt
    """Prompts in each round of fitting an arm's strength and cross-talk."""
    fitting_rounds: PositiveInt
    teacher_prompts: PositiveInt
    """As `fitting_prompts`, for the teacher, whose replies cost seven passes each."""
    caa_prompts: PositiveInt
    """Calibration prompts whose replies under each mood make the CAA vectors."""
    caa_depths: list[tuple[float, float]] = Field(min_length=1)
    """Candidate layer ranges, as shares of the model's depth. Equal ends mean one layer."""

    @model_validator(mode="after")
    def _depths_are_shares(self) -> Self:
        if not all(0 <= first <= last < 1 for first, last in self.caa_depths):
            raise ValueError("each of caa_depths is [first, last] with 0 <= first <= last < 1")
        return self

    @model_validator(mode="after")
    def _judge_is_not_the_reporting_one(self) -> Self:
        if self.judge == "report":
            raise ValueError("the reporting judge takes no part in tuning; use `dev`")
        return self


class TrainConfig(Settings):
    base_model: str
    """A chat model on the hub, or a folder."""
    dtype: Literal["float32", "bfloat16"] = "float32"
    seed: NonNegativeInt = 0
    stages: list[Literal["calibrate", "tune"]]
    init: str | None = None
    """A run folder or shipped model to start from, in place of untrained weights."""
    injection: InjectionSpec = InjectionSpec()
    sampling: Sampling = Sampling()
    calibrate: Calibration
    tune: Tuning
    teacher: Teacher

    @model_validator(mode="after")
    def _stages_are_in_order(self) -> Self:
        if self.stages not in (["calibrate"], ["calibrate", "tune"], ["tune"]):
            raise ValueError("stages is [calibrate, tune], or one of the two")
        if "calibrate" not in self.stages and self.init is None:
            raise ValueError("without the calibrate stage, `init` must name trained weights")
        return self
