"""Users' CSV, TSV, JSON Lines and text files as a stream of rows, in flat memory."""

import csv
import json
from collections import Counter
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
    original: dict[str, Any]
    """As the file has them."""


class _Layout(NamedTuple):
    header_line: int
    header: list[str]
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
    return (Row(number, *[{TEXT: line.strip()}] * 2) for number, line in enumerate(read_lines(path), 1) if line.strip())


def _key(name: str) -> str:
    return " ".join(name.lower().split())


def _renamed(names: Sequence[str], wanted: Sequence[str]) -> list[str] | None:
    keys = [_key(name) for name in names]
    found = next((name for name in wanted if name in keys), None)
    return None if found is None else [TEXT if key == found else "" if key == TEXT else key for key in keys]


def _no_column(where: str, wanted: Sequence[str], names: Sequence[str]) -> InputError:
    shown = ", ".join(repr(name[:30]) for name in names[:12])
    return InputError(f"{where} has no column {' or '.join(map(repr, wanted))}; name the one with the text: {shown}")


def _refuse_twins(names: list[str], where: str) -> None:
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"{where}: two columns are named {twice!r}; rename one")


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
        _refuse_twins(names, f"{path}, line {number}")
        cells = dict(zip(names, record.values(), strict=True))
        if isinstance(cells[TEXT], list | dict):
            raise InputError(f"{path}, line {number}: the text is a list or an object")
        yield Row(number, cells | {TEXT: "" if cells[TEXT] is None else str(cells[TEXT])}, record)


def _layout(path: Path, wanted: Sequence[str]) -> _Layout:
    """The header is the first row that has the text column. Titles may stand above it."""
    candidates, first_row = [], list[str]()
    for delimiter in ",;\t|":
        records, width_above = csv.reader(read_lines(path), delimiter=delimiter), 0
        with suppress(csv.Error):
            for cells in islice(records, MOST_ROWS_ABOVE_HEADER):
                first_row = max(first_row, cells, key=len) if records.line_num == 1 else first_row
                width = sum(bool(cell.strip()) for cell in cells)
                # Under a row as wide as itself it is data that happens to hold the word, as in a column of types.
                if width > width_above and (names := _renamed(cells, wanted)):
                    candidates.append(_Layout(records.line_num, cells, names, delimiter if cells[1:] else NO_SEPARATOR))
                    break
                width_above = width and max(width, width_above)
    if not candidates:
        raise _no_column(str(path), wanted, first_row) if first_row else InputError(f"{path} has no header row")
    layout = min(candidates, key=lambda found: (found.header_line, -len(found.names)))
    _refuse_twins(layout.names, f"{path}, line {layout.header_line}")
    may_be_raw = layout.delimiter in ("\t", NO_SEPARATOR)
    return layout._replace(quoting=csv.QUOTE_NONE) if may_be_raw and _quotes_are_text(path, layout) else layout


def _quotes_are_text(path: Path, layout: _Layout) -> bool:
    """Spreadsheets quote a TSV's cells, but scripts mostly write one row a line and leave quotation marks alone."""
    lines = (line for line in islice(read_lines(path), layout.header_line, None) if line.strip())
    widths = Counter(line.count(layout.delimiter) + 1 for line in lines)
    if set(widths) != {len(layout.names)}:
        return False
    try:
        rows = sum(1 for _ in _table_rows(path, layout))
    except InputError:
        return True
    # With one column every line is full, so that says nothing against a cell of several lines.
    return rows < widths.total() and len(layout.names) > 1


def _table_rows(path: Path, layout: _Layout) -> Iterator[Row]:
    lines = islice(read_lines(path), layout.header_line, None)
    records = csv.reader(lines, delimiter=layout.delimiter, quoting=layout.quoting, strict=True)
    line, width = layout.header_line + 1, len(layout.names)
    try:
        for cells in records:
            if "".join(cells[width:]).strip():
                raise InputError(f"{path}, line {line}: {len(cells)} cells under {width} columns; quote the text")
            if "".join(cells).strip():
                cells += [""] * width
                yield Row(line, *(dict(zip(names, cells, strict=False)) for names in (layout.names, layout.header)))
            line = layout.header_line + records.line_num + 1
    except csv.Error:
        raise InputError(f"{path}, line {line}: a quotation mark is unmatched, or a cell is too long") from None
