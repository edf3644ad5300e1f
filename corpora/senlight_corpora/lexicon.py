"""Our word weights for each axis, which `senlight fit-lexicon` derives from EmoBank and GoEmotions."""

from collections.abc import Mapping
from pathlib import Path

from senlight_affect.vad import AXES, Vad
from senlight_configs.files import read_text, write_text

SHIPPED = Path(__file__).parent / "lexicon.tsv"


def read_lexicon(path: Path = SHIPPED) -> dict[str, Vad]:
    rows = (line.split("\t") for line in read_text(path).splitlines()[1:])
    return {word: Vad(*map(float, weights)) for word, *weights in rows}


def write_lexicon(lexicon: Mapping[str, Vad], path: Path) -> None:
    rows = [("word", *AXES), *((word, *(f"{weight:.1f}" for weight in lexicon[word])) for word in sorted(lexicon))]
    write_text(path, "".join("\t".join(row) + "\n" for row in rows))
