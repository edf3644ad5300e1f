"""Public data files: found under SENLIGHT_DATA_DIR or downloaded from pinned addresses, then checksummed."""

import csv
import gzip
import hashlib
import io
import json
import os
from dataclasses import dataclass
from pathlib import Path

from senlight_affect.errors import InputError, first_line


@dataclass(frozen=True)
class PublicFile:
    name: str
    url: str
    sha256: str
    filtered_sha256: str | None = None
    """A data folder may instead hold a copy without the rows that we leave out anyway."""

    def text(self) -> str:
        folder = os.environ.get("SENLIGHT_DATA_DIR")
        content = self._from_folder(Path(folder)) if folder else self._downloaded()
        return content.decode("utf-8-sig")

    def rows(self) -> list[dict[str, str]]:
        return list(csv.DictReader(io.StringIO(self.text(), newline="")))

    def _from_folder(self, folder: Path) -> bytes:
        plain, packed = folder / self.name, folder / f"{self.name}.gz"
        if not plain.is_file() and not packed.is_file():
            raise InputError(f"SENLIGHT_DATA_DIR has no {self.name}; add it, or unset the variable to download")
        content = plain.read_bytes() if plain.is_file() else gzip.decompress(packed.read_bytes())
        if hashlib.sha256(content).hexdigest() not in (self.sha256, self.filtered_sha256):
            raise InputError(f"{plain} differs from the pinned file; fetch it again from {self.url}")
        return content

    def _downloaded(self) -> bytes:
        import pooch

        cached = pooch.os_cache("senlight") / self.name
        try:
            pooch.retrieve(self.url, f"sha256:{self.sha256}", fname=cached.name, path=cached.parent)
        except (OSError, ValueError) as error:
            raise InputError(
                f"cannot download {self.name}; set SENLIGHT_DATA_DIR to a folder that has it ({first_line(error)})"
            ) from None
        return cached.read_bytes()


FILES = {
    name: PublicFile(name, **pin)
    for name, pin in json.loads(Path(__file__).with_suffix(".json").read_text(encoding="utf-8")).items()
}
