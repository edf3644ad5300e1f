"""Reading users' text files, and writing files that are never left half-written."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from senlight_affect.errors import InputError

NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def read_lines(path: Path) -> Iterator[str]:
    """Lines one by one, with any kind of line end read as a line feed."""
    try:
        # Bytes that are not UTF-8 become lone surrogates, so that the error can name their line.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, start=1):
                if NOT_TEXT.search(line):
                    raise InputError(f"{path}, line {number}: not UTF-8 text; save the file as UTF-8")
                yield line
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    return "".join(read_lines(path))


def read_versioned_json(path: Path, version: int) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from None
    found = content.get("format") if isinstance(content, dict) else None
    if found != version:
        raise InputError(f"{path} has format {found}, but this version of Senlight reads format {version}")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        # Half a surrogate pair has no UTF-8 form; its escape is what JSON would hold.
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")
