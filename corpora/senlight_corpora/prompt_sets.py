"""User prompts: our model-written sets, or a text file with one prompt a line."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from senlight_affect.errors import InputError
from senlight_configs.files import read_text
from senlight_configs.loading import suggestion
from senlight_configs.schema import PromptSource

OURS = Path(__file__).parent / "prompts"


def read_prompts(source: str, limit: int | None = None) -> list[str]:
    """Blank lines are skipped; every other line is a prompt."""
    ours = {path.stem: path for path in sorted(OURS.glob("*.txt"))}
    path = Path(source) if Path(source).exists() else ours.get(source)
    if path is None:
        raise InputError(f"{source!r} is neither a file nor one of our prompt sets; {suggestion(source, list(ours))}")
    # Not splitlines(), which also breaks at characters that can stand inside a prompt.
    prompts = [line.strip() for line in read_text(path).split("\n") if line.strip()]
    if not prompts:
        raise InputError(f"{path} has no prompts; write one a line")
    return prompts[:limit]


def pooled_prompts(sources: Iterable[PromptSource]) -> list[str]:
    """The distinct prompts of all sources, interleaved so that any leading slice has the mix of the whole."""
    sets = [read_prompts(source.source, source.limit) for source in sources]
    placed = [((index + 0.5) / len(prompts), prompt) for prompts in sets for index, prompt in enumerate(prompts)]
    return list(dict.fromkeys(prompt for _, prompt in sorted(placed, key=lambda pair: pair[0])))


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:16]
