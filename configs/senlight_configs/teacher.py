"""The guided teacher's settings. CAA and the prompting arm are built from the same mood prompts."""

from pydantic import Field

from senlight_affect.vad import AXES
from senlight_configs.schema import Settings


class MoodPair(Settings):
    """System prompts for the two ends of an axis, alike in all else so that their difference is that axis."""

    high: str
    low: str


class Moods(Settings):
    valence: list[MoodPair] = Field(min_length=1)
    arousal: list[MoodPair] = Field(min_length=1)
    dominance: list[MoodPair] = Field(min_length=1)

    def wording(self, number: int) -> list[MoodPair]:
        """One pair for each axis. Consecutive numbers run through every combination of wordings."""
        pairs = []
        for axis in AXES:
            choices = getattr(self, axis)
            number, index = divmod(number, len(choices))
            pairs.append(choices[index])
        return pairs


class Teacher(Settings):
    """logits = plain + sum over axes of state * (mood_gain * (high - low mood logits) + word_gain * word weights)."""

    mood_gain: tuple[float, float, float]
    word_gain: tuple[float, float, float]
    """Zeros give a teacher that owes nothing to labelled data."""
    repeat_penalty: float = Field(default=0, ge=0)
    """Logits taken from tokens that would repeat, at full state. It fades to nothing at the neutral state."""
    moods: Moods
