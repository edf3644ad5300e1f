"""Users' CSV, TSV, JSON Lines and text files as a stream of rows, in flat memory."""

import csv
import json
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from senlight_affect.errors import InputError
from senlight_configs.files import read_lines

TEXT = "text"
TEXT_COLUMNS = (TEXT, "message")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
MOST_ROWS_ABOVE_HEADER = 20
# A table of one column has no separator, so a comma in it is text.
NO_SEPARATOR = "\x1f"


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    """By column name in lower case. The text column is under `text`, whatever the file calls it."""


class _Layout(NamedTuple):
    header_line: int
    names: list[str]
    delimiter: str
    quoting: Any = csv.QUOTE_MINIMAL


def read_rows(path: Path, column: str | None = None) -> Iterator[Row]:
    """Blank rows are skipped. A file of another kind holds one text a line, unless `column` names a column."""
    wanted = (_key(column),) if column else TEXT_COLUMNS
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a folder or a pipe; give a file")
    if path.suffix.lower() in JSON_SUFFIXES:
        return _json_rows(path, wanted)
    if path.suffix.lower() in TABLE_SUFFIXES or column:
        return _table_rows(path, _layout(path, wanted))
    return (Row(number, {TEXT: line}) for number, line in enumerate(read_lines(path), 1) if line.strip())


def _key(name: str) -> str:
    return " ".join(name.lower().split())


def _renamed(names: Sequence[str], wanted: Sequence[str]) -> list[str] | None:
    keys = [_key(name) for name in names]
    found = next((name for name in wanted if name in keys), None)
    return None if found is None else [TEXT if key == found else "" if key == TEXT else key for key in keys]


def _no_column(where: str, wanted: Sequence[str], names: Sequence[str]) -> InputError:
    shown = ", ".join(repr(name[:30]) for name in names[:12])
    return InputError(f"{where} has no column {' or '.join(map(repr, wanted))}; name the one with the text: {shown}")


def _json_rows(path: Path, wanted: Sequence[str]) -> Iterator[Row]:
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {number}: not one JSON object")
        if (names := _renamed(list(record), wanted)) is None:
            raise _no_column(f"{path}, line {number}", wanted, list(record))
        cells = dict(zip(names, record.values(), strict=True))
        if isinstance(cells[TEXT], list | dict):
            raise InputError(f"{path}, line {number}: the text is a list or an object")
        yield Row(number, cells | {TEXT: "" if cells[TEXT] is None else str(cells[TEXT])})


def _layout(path: Path, wanted: Sequence[str]) -> _Layout:
    """The header is the first row that has the text column, so titles may stand above it."""
    candidates, widest = [], list[str]()
    for delimiter in ",;\t|":
        records = csv.reader(read_lines(path), delimiter=delimiter)
        with suppress(csv.Error):
            for cells in islice(records, MOST_ROWS_ABOVE_HEADER):
                widest = max(widest, cells, key=len) if records.line_num == 1 else widest
                if names := _renamed(cells, wanted):
                    candidates.append(_Layout(records.line_num, names, delimiter if len(names) > 1 else NO_SEPARATOR))
                    break
    if not candidates:
        raise _no_column(str(path), wanted, widest) if widest else InputError(f"{path} has no header row")
    layout = min(candidates, key=lambda found: (found.header_line, -len(found.names)))
    if twice := next((name for name in layout.names if name and layout.names.count(name) > 1), None):
        raise InputError(f"{path}, line {layout.header_line}: two columns are named {twice!r}; rename one")
    if layout.delimiter == "\t" or path.suffix.lower() == ".tsv":
        # Spreadsheets quote the cells of a TSV, but scripts mostly write quotation marks as plain text.
        try:
            deque(_table_rows(path, layout), maxlen=0)
        except InputError as error:
            if isinstance(error.__cause__, csv.Error):
                return layout._replace(quoting=csv.QUOTE_NONE)
    return layout


def _table_rows(path: Path, layout: _Layout) -> Iterator[Row]:
    lines = islice(read_lines(path), layout.header_line, None)
    records = csv.reader(lines, delimiter=layout.delimiter, quoting=layout.quoting, strict=True)
    line, width = layout.header_line + 1, len(layout.names)
    try:
        for cells in records:
            if "".join(cells[width:]).strip():
                raise InputError(f"{path}, line {line}: {len(cells)} cells under {width} columns; quote the text")
            if "".join(cells).strip():
                yield Row(line, dict(zip(layout.names, [*cells, *[""] * width], strict=False)))
            line = layout.header_line + records.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quotation mark is unmatched, or a cell too long ({error})") from error
