"""Multiple-choice questions: ours (model-written), ARC-Easy, or a JSON Lines file in the same form."""

import json
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from senlight_affect.errors import InputError
from senlight_configs.files import read_text
from senlight_configs.loading import validated
from senlight_corpora.public import FILES

OURS = Path(__file__).parent / "easy-questions.jsonl"


class Question(BaseModel):
    query: str = Field(min_length=1)
    choices: list[Annotated[str, Field(min_length=1)]] = Field(min_length=2)
    gold: NonNegativeInt
    """The place of the right choice, from 0."""

    @model_validator(mode="after")
    def _gold_is_a_choice(self) -> Self:
        if self.gold >= len(self.choices):
            raise ValueError(f"gold counts from 0, so it must be below {len(self.choices)}")
        return self


def read_questions(source: str, limit: int | None = None) -> list[Question]:
    arc_easy = FILES["easy_qa/arc_easy.jsonl"]
    text = arc_easy.text() if source == "arc-easy" else read_text(OURS if source == "easy" else Path(source))
    questions = []
    for number, line in enumerate(text.split("\n"), start=1):
        if line.strip():
            try:
                questions.append(validated(Question, json.loads(line), f"{source}, line {number}"))
            except json.JSONDecodeError as error:
                raise InputError(f"{source}, line {number}: not one JSON object ({error.msg})") from None
    if not questions:
        raise InputError(f"{source} has no questions")
    return questions[:limit]
