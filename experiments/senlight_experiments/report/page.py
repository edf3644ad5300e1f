"""The ablation's results as one HTML file that needs no network."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from senlight_configs.files import write_text
from senlight_experiments.ablation.results import MAIN_ARMS
from senlight_experiments.report import plots
from senlight_experiments.report.verdict import verdict

SAMPLE_ROWS = 24


def _samples(replies: Mapping[str, list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """The first cells of the design, so that nobody picks the good ones."""
    rows = zip(*(replies[arm][:SAMPLE_ROWS] for arm in MAIN_ARMS), strict=False)
    return [
        {"prompt": row[0]["prompt"], "state": row[0]["state"], "texts": [reply["text"] for reply in row]}
        for row in rows
    ]


def write_report(results: Mapping[str, Any], path: Path) -> None:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    figures = {"curves": plots.control_against_fluency(results), "doses": plots.dose_response(results)}
    page = environment.get_template("ablation.html").render(
        results,
        verdict=verdict(results),
        arms=MAIN_ARMS,
        samples=_samples(results["replies"]),
        figures={name: base64.b64encode(svg).decode() for name, svg in figures.items()},
    )
    write_text(path, page)
