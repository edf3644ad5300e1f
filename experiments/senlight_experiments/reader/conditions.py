"""Examples as a client would send them: alone, with their history, or with state written back as well."""

from collections.abc import Iterator, Sequence
from typing import Literal

from senlight_affect.messages import Message
from senlight_affect.pressure import PressureAccumulator
from senlight_affect.reading import Reading
from senlight_corpora.examples import Example
from senlight_reader.reader import Reader

Condition = Literal["alone", "with context", "with context and state"]


def requests_for(reader: Reader, examples: Sequence[Example], condition: Condition) -> list[list[Message]]:
    """Labels are never looked at: all state is the reader's own reading of earlier turns."""
    shown = [() if condition == "alone" else example.history for example in examples]
    histories = [[Message(role=turn.role, message=turn.message) for turn in history] for history in shown]
    if condition == "with context and state":
        histories, _ = written_back(reader, histories)
    return [[*history, Message(role="user", message=e.text)] for history, e in zip(histories, examples, strict=True)]


def written_back(
    reader: Reader, conversations: Sequence[Sequence[Message]]
) -> tuple[list[list[Message]], list[list[Reading]]]:
    """Plays the conversations turn by turn. Returns them with each user turn's state, and those turns' readings."""
    played = [list(messages) for messages in conversations]
    readings: list[list[Reading]] = [[] for _ in played]
    pressures = [PressureAccumulator() for _ in played]
    for turn, speaking in _user_turns(conversations):
        for index, reading in zip(speaking, reader.read_many(played[i][: turn + 1] for i in speaking), strict=True):
            state = {"pad": reading.pad, "pressure": pressures[index].add(reading.d_pressure_raw)}
            played[index][turn] = played[index][turn].model_copy(update=state)
            readings[index].append(reading)
    return played, readings


def _user_turns(conversations: Sequence[Sequence[Message]]) -> Iterator[tuple[int, list[int]]]:
    for turn in range(max(map(len, conversations))):
        yield (
            turn,
            [i for i, messages in enumerate(conversations) if turn < len(messages) and messages[turn].role == "user"],
        )
