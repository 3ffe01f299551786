"""A confusion matrix as a picture."""

from typing import TYPE_CHECKING

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.io.opening import Source
from w2vcli.plots.figure import drawing, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_WITH_FIGURES = 30  # with more classes a cell is too small to write in
MOST_NAMED = 120


def draw_confusion(
    labels: list[str], counts: Longs, title: str, normalize: bool, path: Source
) -> None:
    """Shading is always by share of the row, so that a small class shows as well as a large one."""
    from matplotlib.ticker import PercentFormatter

    names = [label(name) for name in labels]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    longest = max(map(len, names))
    side = min(max(3.6, 0.55 * len(names)), 16) + 0.07 * longest
    with drawing(path, names, (side + 2.2, side + 1.2)) as figure:
        axes = figure.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(image, label="share of the row", format=PercentFormatter(1), shrink=0.8)
        figure.suptitle(title, fontsize=9)
        axes.set(xlabel="predicted", ylabel="truth")
        axes.spines[:].set_visible(False)
        if len(names) <= MOST_NAMED:
            _name_classes(axes, names, slanted=longest > max(5, 40 / len(names)))
        if len(names) <= MOST_WITH_FIGURES:
            _write_cells(axes, counts, shares, normalize)


def _name_classes(axes: "Axes", names: list[str], slanted: bool) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_xticks(range(len(names)), names)
    axes.tick_params(length=0, labelsize=10 if len(names) <= MOST_WITH_FIGURES else 7)
    for text in axes.get_xticklabels() if slanted else []:
        text.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def _write_cells(axes: "Axes", counts: Longs, shares: np.ndarray, normalize: bool) -> None:
    for (row, column), share in np.ndenumerate(shares):
        text = f"{share:.0%}" if normalize else str(counts[row, column])
        colour = "white" if share > 0.55 else "black" if share else "silver"
        axes.text(column, row, text, color=colour, ha="center", va="center")
