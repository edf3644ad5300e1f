"""The settings of `senlight train`."""

from operator import mul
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
    state_spread: PositiveFloat = 0.6
    """Each axis is drawn from Beta(spread, spread) over [-1, 1]: 1 is uniform, and less favours the ends."""
    checkpoint_every: PositiveInt = 10
    activation_checkpointing: bool = False


class Polish(Settings):
    """More calibration, near the corners of the cube and with a teacher that breaks loops.

    The first five keys replace those of `calibrate`.
    """

    rounds: PositiveInt
    replies_per_round: PositiveInt
    steps_per_round: PositiveInt
    learning_rate: PositiveFloat
    state_spread: PositiveFloat
    gain: tuple[float, float, float]
    """Multiplies the teacher's gains on each axis."""
    repeat_penalty: float = Field(ge=0)


class Tuning(Settings):
    prompts: list[PromptSource] = Field(min_length=1)
    judge: str = "dev"
    """A shipped regressor, or a folder from `senlight fit-judge`."""
    rivals: bool = True
    """False tunes only the injection, which is enough for a model that is one variant in an ablation."""
    nll_budget: PositiveFloat
    """Every arm with a strength is turned up to this rise in NLL over the unsteered model."""
    repetition_budget: PositiveFloat
    """Or to this rise in repetition, if that comes first: a loop has a low NLL and pleases the judge."""
    cross_talk_share: float = Field(ge=0, le=1)
    """How much of the leak between axes to cancel. Cancelling spends fluency that control could have used."""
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
    stages: list[Literal["calibrate", "polish", "tune"]] = Field(min_length=1)
    init: str | None = None
    """A run folder or shipped model to start from, in place of untrained weights."""
    injection: InjectionSpec = InjectionSpec()
    sampling: Sampling = Sampling()
    calibrate: Calibration
    polish: Polish | None = None
    tune: Tuning
    teacher: Teacher

    @model_validator(mode="after")
    def _stages_are_in_order(self) -> Self:
        if self.stages != [stage for stage in ("calibrate", "polish", "tune") if stage in self.stages]:
            raise ValueError("stages run once each, in the order calibrate, polish, tune")
        if "polish" in self.stages and self.polish is None:
            raise ValueError("the polish stage needs a `polish` section")
        if "calibrate" not in self.stages and self.init is None:
            raise ValueError("without the calibrate stage, `init` must name trained weights")
        return self

    def for_polishing(self) -> Self:
        """This config as the polish stage trains with it; unchanged if it has no `polish` section."""
        if self.polish is None:
            return self
        schedule = self.polish.model_dump(exclude={"gain", "repeat_penalty"})
        gains = {
            name: tuple(map(mul, getattr(self.teacher, name), self.polish.gain)) for name in ("mood_gain", "word_gain")
        }
        return self.model_copy(
            update={
                "seed": self.seed + 1,
                "calibrate": self.calibrate.model_copy(update=schedule),
                "teacher": self.teacher.model_copy(update=gains | {"repeat_penalty": self.polish.repeat_penalty}),
            }
        )
