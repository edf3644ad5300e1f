"""Asking any OpenAI-compatible server for an answer of a given shape."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, HttpUrl, TypeAdapter, ValidationError

from senlight_affect.errors import InputError

if TYPE_CHECKING:
    from openai import OpenAI

# Not OPENAI_API_KEY: a key meant for one service must not be sent to whichever address is named here.
KEY_VARIABLE = "SENLIGHT_ENDPOINT_KEY"
Answer = TypeVar("Answer", bound=BaseModel)


class BadAnswer(InputError):
    """The server works, but its model did not give what was asked for."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    """The base address, such as http://127.0.0.1:8080/v1."""
    model: str
    workers: int = 4
    timeout: float = 120
    attempts: int = 3

    def __post_init__(self) -> None:
        try:
            TypeAdapter(HttpUrl).validate_python(self.url)
        except ValidationError:
            raise InputError(f"{self.url!r} is not an address such as http://127.0.0.1:8080/v1") from None

    @cached_property
    def _client(self) -> "OpenAI":
        from openai import OpenAI

        key = os.environ.get(KEY_VARIABLE) or "none"
        return OpenAI(base_url=self.url, api_key=key, timeout=self.timeout, max_retries=self.attempts - 1)

    def ask(self, system: str, user: str, shape: type[Answer], temperature: float = 0, seed: int = 0) -> Answer:
        """No error quotes the server, whose message could hold the user's text."""
        import openai

        schema = {"name": shape.__name__, "schema": shape.model_json_schema(), "strict": True}
        for attempt in range(self.attempts):
            try:
                response = self._client.chat.completions.create(  # type: ignore[call-overload]
                    model=self.model,
                    messages=[{"role": "system", "content": system}, {"role": "user", "content": user}],
                    response_format={"type": "json_schema", "json_schema": schema},
                    # The same greedy or seeded answer would come back just as wrong.
                    temperature=max(temperature, 0.7) if attempt else temperature,
                    seed=openai.omit if attempt else seed,
                    max_completion_tokens=2048,
                )
            except openai.BadRequestError:
                raise BadAnswer(f"{self.url} refused the request: too long, or it lacks structured outputs") from None
            except openai.APIStatusError as error:
                raise InputError(
                    f"{self.url} answered {error.status_code}; check the address, the model and {KEY_VARIABLE}"
                ) from None
            except openai.APIError as error:
                raise InputError(f"cannot reach {self.url} ({type(error).__name__})") from None
            if not getattr(response, "choices", None) or not response.choices[0].message:
                raise InputError(f"{self.url} did not answer with a chat completion; does the address end in /v1?")
            try:
                return shape.model_validate_json(response.choices[0].message.content or "")
            except ValidationError:
                continue
        raise BadAnswer(f"{self.model} gave no answer of the right shape in {self.attempts} tries")
