"""Labelled tables, ours and users', as examples: one message a row, with any of the rubric's columns."""

import math
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from senlight_affect.errors import InputError
from senlight_affect.labels import CLASSES, NOULS
from senlight_affect.messages import Message, clean_text
from senlight_affect.scale import ITEMS, bins_from_items, expected_pad, tent
from senlight_affect.vad import AXES, Vad
from senlight_configs.loading import suggestion, validated
from senlight_corpora.examples import SPLITS, Example, Labels, Splits, empty_splits, one_of, split_of
from senlight_corpora.seen import fingerprint
from senlight_corpora.tables import TEXT, read_rows

OURS = Path(__file__).parent / "own"
LIKERT = (1.0, 9.0)
SPELLINGS = (AXES, ("pleasure", *AXES[1:]), "vad", "pad")
"""Names for the three columns of ratings. The first that a file has in full is used."""
SPLIT_ALIASES = {"valid": "dev", "val": "dev", "validation": "dev"}
ANSWERS = {"1": 1.0, "yes": 1.0, "true": 1.0, "0": 0.0, "no": 0.0, "false": 0.0}
LABEL_COLUMNS = {*AXES, *CLASSES, *NOULS, *(item.lower() for items in ITEMS.values() for item in items)}
OTHER_COLUMNS = {"", TEXT, "role", "conversation", "scenario", "split", "written_by", "labelled_by"}
Scale = tuple[float, float]


class Turn(NamedTuple):
    where: str
    conversation: str
    message: Message
    cells: dict[str, str]
    original: dict[str, Any]


def read_turns(path: Path, column: str | None = None) -> Iterator[Turn]:
    for line, raw, original in read_rows(path, column):
        where, cells = f"{path}, line {line}", {name: _cell(value) for name, value in raw.items()}
        if spelling := next((names for names in SPELLINGS if cells.keys() >= set(names)), None):
            cells.update({axis: cells.pop(name) for axis, name in zip(AXES, spelling, strict=True)})
        message = validated(Message, {"role": cells.get("role", "").lower() or "user", "message": raw[TEXT]}, where)
        if message.role == "assistant" and not cells.get("conversation"):
            raise InputError(f"{where}: an assistant's turn needs a `conversation` column that says where it belongs")
        yield Turn(where, cells.get("conversation", ""), message, cells, original)


def own_examples(part: str) -> Splits:
    """One folder of our model-labelled corpus."""
    tables = [read_labelled(path, LIKERT) for path in sorted((OURS / part).glob("*.tsv"))]
    return {split: [example for table in tables for example in table[split]] for split in SPLITS}


def read_labelled(path: Path, scale: Scale | None = None, column: str | None = None) -> Splits:
    """Rows that share a `conversation` are its turns, in order. Each labelled user turn is one example."""
    splits, columns = empty_splits(), set[str]()
    histories: dict[str, tuple[Message, ...]] = {}
    conversation_splits: dict[str, str] = {}
    for where, conversation, message, cells, _ in read_turns(path, column):
        columns.update(cells)
        group = cells.get("scenario") or conversation or fingerprint(cells[TEXT])
        try:
            labels, split = parse_labels(cells, scale), _named_split(cells) or split_of(group)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        if conversation and conversation_splits.setdefault(conversation, split) != split:
            raise InputError(f"{where}: conversation {conversation!r} changes its split or scenario")
        history = histories.get(conversation, ())
        if message.role == "assistant":
            message = message.model_copy(update={"pad": labels.pad})
        elif labels.heads:
            splits[split].append(Example(message.message or "", labels, history, group))
        if conversation:
            histories[conversation] = (*history, message)
    if unused := sorted(columns - LABEL_COLUMNS - OTHER_COLUMNS):
        print(f"{path}: these columns are not labels, and are not used: {', '.join(unused)}", file=sys.stderr)
    if not any(splits.values()):
        raise InputError(f"{path} has no labelled user message; label columns: {', '.join([*AXES, *CLASSES, *NOULS])}")
    return splits


def parse_labels(cells: dict[str, str], scale: Scale | None) -> Labels:
    """An empty cell is a missing label."""
    bins = _bins(cells, scale)
    return Labels(
        pad=None if bins is None else Vad(*expected_pad(bins).tolist()),
        bins=bins,
        classes={head: one_of(_choice(head, cells[head], CLASSES[head])) for head in CLASSES if cells.get(head)},
        flags={flag: _answer(flag, cells[flag]) for flag in NOULS if cells.get(flag)},
    )


def _cell(value: Any) -> str:
    return "" if value is None else clean_text(str(value))


def _named_split(cells: dict[str, str]) -> str | None:
    named = cells.get("split", "").lower()
    return _choice("split", SPLIT_ALIASES.get(named, named), SPLITS) if named else None


def _bins(cells: dict[str, str], scale: Scale | None) -> np.ndarray | None:
    items = {item: cells.get(item.lower()) for dimension in ITEMS.values() for item in dimension}
    if any(items.values()):
        return bins_from_items({item: _number(item, text, LIKERT) for item, text in items.items() if text})
    if not any(cells.get(axis) for axis in AXES):
        return None
    if missing := [axis for axis in AXES if not cells.get(axis)]:
        raise InputError(f"give all three of {', '.join(AXES)} or none; {missing[0]} is missing")
    if scale is None:
        raise InputError("say what range these ratings have, as in `scale: [1, 9]` or `scale: [-1, 1]`")
    return tent(np.interp([_number(axis, cells[axis], scale) for axis in AXES], scale, LIKERT))


def _number(name: str, text: str, scale: Scale) -> float:
    try:
        # No rating is in the thousands, so a comma is a decimal comma.
        value = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.nan
    if not scale[0] <= value <= scale[1]:
        raise InputError(f"{name} must be a number from {scale[0]:g} to {scale[1]:g}; got {text!r}")
    return value


def _choice(name: str, text: str, known: Sequence[str]) -> str:
    choice = "_".join(text.lower().replace("-", " ").split())
    if choice not in known:
        raise InputError(f"unknown {name} {text!r}; {suggestion(choice, known)}")
    return choice


def _answer(name: str, text: str) -> float:
    return ANSWERS[text.lower()] if text.lower() in ANSWERS else _number(name, text, (0, 1))
