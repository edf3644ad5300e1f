"""Reading each row of a user's file, in flat memory."""

from collections.abc import Iterator
from itertools import tee
from pathlib import Path

from senlight_affect.errors import InputError
from senlight_affect.messages import MOST_CHARACTERS
from senlight_affect.reading import Reading
from senlight_corpora.tables import TEXT, read_rows
from senlight_reader.reader import Reader


def count_rows(path: Path, column: str | None) -> tuple[int, int]:
    """All rows, and those with no text. Checking the whole file first means that a fault in it wastes no work."""
    rows = blank = 0
    for line, cells, _ in read_rows(path, column):
        if len(cells[TEXT]) > MOST_CHARACTERS:
            raise InputError(f"{path}, line {line}: the text is longer than {MOST_CHARACTERS} characters")
        rows, blank = rows + 1, blank + (not cells[TEXT].strip())
    if rows == blank:
        raise InputError(f"{path} has no text to read")
    return rows, blank


def read_file(reader: Reader, path: Path, column: str | None) -> Iterator[tuple[int, Reading | None]]:
    """Each row's line and reading. A row with no text keeps its place, with None."""
    rows, ahead = tee((line, cells[TEXT].strip()) for line, cells, _ in read_rows(path, column))
    readings = reader.read_many(text for _, text in ahead if text)
    return ((line, next(readings) if text else None) for line, text in rows)
