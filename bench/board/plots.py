"""A section's ratios as a plot: a line for each case, and a dot for each machine."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from board.page import Column, distinct

# In inches.
WIDTH = 8.0
LINE_HEIGHT = 0.16
FRAME_HEIGHT = 0.45
MARKERS = "osD^v"
TICKS = (0.05, 0.1, 0.25, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10, 20, 50)
# Text stays text, and the same figures give the same file.
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tilewright",
    "font.size": 8,
    "text.parse_math": False,
}


def draw(axis_label: str, panels: Mapping[str, Sequence[Column]]) -> str:
    """Gives SVG."""
    cases = [
        distinct(case for each in columns for case in each.table.ratios()) for columns in panels.values()
    ]
    labels = distinct(each.label for columns in panels.values() for each in columns)
    ratios = [
        ratio for columns in panels.values() for each in columns for ratio in each.table.ratios().values()
    ]
    heights = [FRAME_HEIGHT + LINE_HEIGHT * len(names) for names in cases]
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, sum(heights) + 2 * FRAME_HEIGHT), layout="constrained")
        all_axes = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
        dots = {}
        for axes, (title, columns), names in zip(all_axes, panels.items(), cases, strict=True):
            for column in columns:
                number, own = labels.index(column.label), column.table.ratios()
                style = f"{MARKERS[number % len(MARKERS)]}C{number % 10}"
                (dots[column.label],) = axes.plot(
                    list(own.values()), list(map(names.index, own)), style, ms=4.5
                )
            axes.axvspan(TICKS[0] / 100, 1, color="0.94", zorder=0)
            axes.axvline(1, color="0.3", linewidth=0.8)
            axes.set_yticks(range(len(names)), [name.replace("`", "") for name in names])
            axes.set_ylim(len(names) - 0.4, -0.6)
            axes.set_title(title, loc="left", fontweight="bold")
            axes.grid(color="0.86", linewidth=0.5)
        axes.set_xscale("log")
        axes.set_xticks(TICKS, [f"{tick:g}" for tick in TICKS])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set_xlim(min(*ratios, 0.75) / 1.1, max(*ratios, 1.4) * 1.1)
        axes.set_xlabel(axis_label.replace("`", ""))
        figure.legend(dots.values(), dots.keys(), loc="outside upper center", ncols=3, frameon=False)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()
