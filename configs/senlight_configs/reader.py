"""The settings of `senlight train` for a reader."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from senlight_configs.schema import Settings


class DataSource(Settings):
    source: str
    """A named set (see `senlight data list`), or a CSV, TSV or JSON Lines file."""
    column: str | None = None
    """The file's text column, if it is not `text` or `message`."""
    scale: tuple[float, float] | None = None
    """The lowest and highest possible rating in the file."""

    @model_validator(mode="after")
    def _scale_ascends(self) -> Self:
        if self.scale and self.scale[0] >= self.scale[1]:
            raise ValueError("scale is [lowest, highest]")
        return self


class TrainingSource(DataSource):
    passes: PositiveFloat = 1
    """Times through its training split; a fraction takes a sample."""
    weight: PositiveFloat = 1
    favour_rare: float = Field(default=0, ge=0, le=1)
    """How strongly that sample prefers rare labels: 0 not at all, 1 toward equal numbers."""


class ReaderSpec(Settings):
    """What a trained reader needs in order to be rebuilt."""

    backbone: str
    """A Hugging Face encoder on the hub, or a folder."""
    revision: str | None = None
    prefix: str = ""
    """Put before every text, for encoders such as E5 that expect it."""
    lora_rank: NonNegativeInt = 16
    """0 keeps the encoder frozen."""
    window: int = Field(default=64, ge=16)
    """Tokens encoded at once. A longer message is read in overlapping windows."""
    message_width: PositiveInt = 384
    context_width: int = Field(default=96, gt=0, multiple_of=4)


class Adaptation(Settings):
    data: list[TrainingSource] = Field(min_length=1)
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat
    pad_weight: float = Field(default=10, ge=0)
    """On the squared error of the expected PAD, beside the cross-entropy of the bins."""
    checkpoint_every: PositiveInt = 50


class ContextTraining(Settings):
    data: list[TrainingSource] = Field(min_length=1)
    """Single messages among these are given unrelated histories, which teaches the model when to ignore one."""
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat


class ReaderCalibration(Settings):
    data: list[DataSource] = Field(min_length=1)
    """Their dev splits are used."""
    tolerance: PositiveFloat = 0.15
    """`confidence` is the chance that the mean absolute PAD error is within this."""
    crisis_recall: float = Field(default=0.98, gt=0, le=1)
    crisis_false_alarms: float = Field(default=0.035, gt=0, lt=1)
    """The crisis threshold is lowered until it has that recall, or until it would raise more false alarms."""


class ReaderConfig(Settings):
    task: Literal["reader"]
    seed: NonNegativeInt = 0
    init: str | None = None
    """A reader's run folder, or a shipped reader, to start from."""
    reader: ReaderSpec
    adapt: Adaptation | None
    """Trains the encoder's adapter and the heads on single messages."""
    context: ContextTraining | None
    """Trains the correction that history and state make. Without it they are ignored, or left as in `init`."""
    calibrate: ReaderCalibration

    @model_validator(mode="after")
    def _something_trains_the_heads(self) -> Self:
        if self.adapt is None and self.init is None:
            raise ValueError("without `adapt`, `init` must name a trained reader")
        return self


class EvaluationSet(DataSource):
    limit: PositiveInt | None = None
    """Score a seeded sample of this size."""
    whole: bool = False
    """Score every row, not one split. Only for data that the reader was not trained on."""


class LlmBaseline(Settings):
    model: str
    data: DataSource
    """A set with PAD ratings."""
    dev_messages: int = Field(ge=3)
    """For choosing the prompt."""
    messages: int = Field(ge=3)


class ReaderEvaluation(Settings):
    models: list[str] = Field(min_length=1)
    split: Literal["dev", "test"]
    data: list[EvaluationSet] = Field(min_length=1)
    llm: LlmBaseline | None
    recovery_scripts: PositiveInt
    parity_messages: PositiveInt
    resamples: PositiveInt = 500
    seed: NonNegativeInt = 0
