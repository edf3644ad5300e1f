"""The report's figures, as SVG."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from senlight_experiments.bootstrap import Interval
from senlight_experiments.report.verdict import HEADLINE

# Okabe and Ito's colours, which colour-blind readers can tell apart.
STYLES = {
    "inject": ("#D55E00", "o"),
    "caa": ("#0072B2", "s"),
    "prompt": ("#009E73", "^"),
    "few-shot": ("#CC79A7", "v"),
    "teacher": ("#E69F00", "D"),
    "none": ("#777777", "x"),
}


def _draw(axes: Axes, arm: str, x: Sequence[float], y: Sequence[Interval]) -> None:
    middle, low, high = np.array(y).T
    colour, marker = STYLES[arm]
    axes.vlines(x, low, high, color=colour, alpha=0.45)
    axes.plot(x, middle, color=colour, marker=marker, label=arm, linestyle="-" if len(x) > 1 else "")


def _panels() -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(11, 3.7), layout="constrained")
    panels = [figure.add_subplot(1, 3, place) for place in (1, 2, 3)]
    for axes, name in zip(panels, HEADLINE, strict=True):
        axes.set_title(name)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.2)
    return figure, panels


def _svg(figure: Figure) -> bytes:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()


def control_against_fluency(results: Mapping[str, Any]) -> bytes:
    figure, panels = _panels()
    table = results["subsets"]["side"]
    for axes, measure in zip(panels, HEADLINE.values(), strict=True):
        for arm in STYLES:
            points = [table[name] for name in results["curves"].get(arm, [arm])]
            _draw(axes, arm, [point["nll_rise"][0] for point in points], [point[measure] for point in points])
        axes.set(xlabel="NLL above unsteered (nats a token)", ylabel="r, asked against judged", ylim=(-0.3, 1))
    return _svg(figure)


def dose_response(results: Mapping[str, Any]) -> bytes:
    figure, panels = _panels()
    levels = np.array(results["config"]["levels"])
    for axes, axis in zip(panels, HEADLINE, strict=True):
        for place, arm in enumerate(STYLES):
            nudged = levels + 0.015 * (place - len(STYLES) / 2)
            _draw(axes, arm, nudged.tolist(), results["dose_response"][arm][axis])
        judge = "SST-2" if axis == "valence" else "regressor"
        axes.set(xlabel="asked level", ylabel=f"mean judged level ({judge})", xticks=levels)
    return _svg(figure)
