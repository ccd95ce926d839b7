"""The look of the manual's tables and plots."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Text stays text and ids repeat, so that the files are small and change only with the figures.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    for row in chain([columns, ["---"] * len(columns)], rows):
        print("|", " | ".join(row), "|", flush=True)
    print()


def figure(rows: int, columns: int, label: str) -> tuple[Figure, list[Axes]]:
    page = Figure(figsize=(8, 0.6 + 2.5 * rows), layout="constrained")
    panels = list(page.subplots(rows, columns, squeeze=False).flat)
    page.supylabel(label, fontsize=9)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return page, panels


def save(page: Figure, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    page.savefig(path, metadata={"Date": None, "Creator": None})
