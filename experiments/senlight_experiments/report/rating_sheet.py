"""The replies as a blinded sheet for human raters, and the key that unblinds it."""

import csv
import random
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from senlight_affect.vad import AXES
from senlight_configs.files import replacing
from senlight_experiments.ablation.trials import Trial

RATINGS = (*AXES, "fluency", "relevance")


def write_rating_sheet(trials: Mapping[str, Trial], seed: int, folder: Path) -> None:
    rows = [
        (arm, *reply)
        for arm, trial in trials.items()
        for reply in zip(trial.prompts, trial.states, trial.texts, strict=True)
    ]
    random.Random(seed).shuffle(rows)
    _write_once(
        folder / "rating-sheet.csv",
        ["id", "prompt", "reply", *(f"{name} (1-9)" for name in RATINGS)],
        ([n, _as_text(prompt), _as_text(text), *[""] * len(RATINGS)] for n, (_, prompt, _, text) in enumerate(rows, 1)),
    )
    _write_once(
        folder / "rating-key.csv", ["id", "arm", *AXES], ([n, row[0], *row[2]] for n, row in enumerate(rows, 1))
    )


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _write_once(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    # Someone may have typed ratings into the sheet since it was written.
    if not path.exists():
        with replacing(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
            csv.writer(file).writerows([header, *rows])
