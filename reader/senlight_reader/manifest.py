"""A trained reader's folder, and the record in it that says what its weights are."""

import hashlib
from pathlib import Path
from typing import Literal

from senlight_affect.contract import DIGESTS, check_digests
from senlight_affect.errors import InputError
from senlight_configs.files import read_versioned_json
from senlight_configs.loading import validated
from senlight_configs.model_folders import model_folder
from senlight_configs.reader import ReaderSpec
from senlight_configs.schema import Settings

DEFAULT_READER = "vibrato"
MANIFEST = "reader.json"
WEIGHTS = "reader.safetensors"
GRAPH = "reader.onnx"
TOKENIZER = "tokenizer.json"


class Manifest(Settings):
    format: Literal[1] = 1
    digests: dict[str, str] = DIGESTS
    reader: ReaderSpec
    weights_sha256: str
    crisis_threshold: float
    tolerance: float
    unsure_below: float
    """The confidence that a fifth of the dev data falls under."""
    has_ekman: bool
    """False if no training data had Ekman labels, so that those outputs mean nothing."""

    def graph_stamp(self, export: Path) -> dict[str, str]:
        """Written into the graph, to tie it to these weights and to the tokenizer beside it."""
        return {"weights_sha256": self.weights_sha256, "tokenizer_sha256": file_sha256(export / TOKENIZER)}


def reader_folder(name: str | Path | None) -> Path:
    return model_folder(name or DEFAULT_READER, MANIFEST)


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    record = read_versioned_json(path, 1)
    manifest = validated(Manifest, {"digests": {}} | record, str(path))
    check_digests(manifest.digests, str(path))
    if (folder / WEIGHTS).exists() and file_sha256(folder / WEIGHTS) != manifest.weights_sha256:
        raise InputError(f"{folder / WEIGHTS} is damaged, or is not the file that {MANIFEST} describes")
    return manifest


def file_sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
