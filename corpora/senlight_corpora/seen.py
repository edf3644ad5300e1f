"""The prompts that a model was trained or tuned on, kept as hashes so that evaluations can leave them out."""

from collections.abc import Iterable
from pathlib import Path

from senlight_configs.files import read_versioned_json, write_json
from senlight_corpora.prompt_sets import digest

FORMAT = 1
FILE = "seen-prompts.json"


def fingerprint(prompt: str) -> str:
    return digest(prompt.casefold().split())


def read_seen(folder: Path) -> set[str]:
    return set(read_versioned_json(folder / FILE, FORMAT)["prompts"]) if (folder / FILE).exists() else set()


def write_seen(folder: Path, fingerprints: Iterable[str]) -> None:
    write_json(folder / FILE, {"format": FORMAT, "prompts": sorted(set(fingerprints))})
