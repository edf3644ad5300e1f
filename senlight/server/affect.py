"""The `v1/affect` endpoints."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, TypeVar

from fastapi import APIRouter, HTTPException
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from senlight_affect.messages import MOST_CHARACTERS, Conversation
from senlight_reader.inputs import visible
from senlight_reader.reader import Reader

MOST_MESSAGES = 2000
MOST_CONVERSATIONS = 256
T = TypeVar("T")


class Batch(BaseModel):
    requests: list[Conversation] = Field(min_length=1)


class Axes(BaseModel, Generic[T]):
    p: T
    a: T
    d: T


class Occ(BaseModel):
    id: str
    zh: str
    d: float
    rank: int


class Noul(BaseModel):
    directed_at_me: float
    suppressed: float


class WriteBack(BaseModel):
    pad: list[float]
    d_pressure_raw: float


class Consumed(BaseModel):
    fields: list[str]
    digest: str
    history: int = Field(description="How many earlier messages were read.")
    windows: int = Field(description="How many pieces the message was read in. None of it is cut.")


class Score(BaseModel, extra="forbid"):
    """Describes `Reading.response` for OpenAPI."""

    protocol: Literal["v1/affect"] = Field(alias="schema")
    version: str
    pad: Axes[float]
    pad_bins: Axes[list[float]]
    occ: list[Occ]
    noul: Noul
    confidence: float
    write_back: WriteBack
    family: str
    mode: str
    subtext: str
    intent: str
    probabilities: dict[str, dict[str, float]]
    consumed: Consumed
    source: Literal["reader", "escalated"]


class Scores(BaseModel):
    responses: list[Score]


def affect_routes(reader: Reader) -> APIRouter:
    refusals: dict[int | str, dict[str, Any]] = {
        400: {"description": "A message breaks a rule. `detail` names the field."},
        401: {"description": "Wrong API key."},
        413: {"description": "Past a limit on size."},
    }
    routes = APIRouter(prefix="/v1/affect", responses=refusals)

    @routes.post("/score", response_model=Score)
    def score(conversation: Conversation) -> JSONResponse:
        """Rate the last message."""
        _check_size([conversation])
        return JSONResponse(reader.read(conversation).response())

    @routes.post("/batch", response_model=Scores)
    def batch(batch: Batch) -> JSONResponse:
        """Rate the last message of each request, in order."""
        _check_size(batch.requests)
        return JSONResponse({"responses": [reading.response() for reading in reader.read_many(batch.requests)]})

    return routes


def _check_size(conversations: Sequence[Conversation]) -> None:
    if len(conversations) > MOST_CONVERSATIONS:
        raise HTTPException(413, f"requests: more than {MOST_CONVERSATIONS}")
    if sum(len(conversation.messages) for conversation in conversations) > MOST_MESSAGES:
        raise HTTPException(413, f"messages: more than {MOST_MESSAGES}; send only the recent ones")
    read = [message for one in conversations for message in (*visible(one.history), one.messages[-1])]
    if sum(len(message.message or "") for message in read) > MOST_CHARACTERS:
        raise HTTPException(413, f"messages: more than {MOST_CHARACTERS} characters to read")
