"""The settings that a classifier tried, against how each did on the dev rows."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from w2vcli.io.opening import Source
from w2vcli.plots.figure import drawing


def draw_sweep(
    setting: str, points: Sequence[tuple[str, float, float, float]], chosen: int, path: Source
) -> None:
    """A point is its curve's name, the setting's value, the dev accuracy and the dev loss."""
    with drawing(path, [], (9, 3.8)) as figure:
        for axes, column, measure in zip(
            figure.subplots(1, 2), (2, 3), ("accuracy", "loss"), strict=True
        ):
            xy = itemgetter(1, column)
            for name, curve in groupby(points, itemgetter(0)):
                axes.plot(*zip(*map(xy, curve), strict=True), marker=".", label=name)
            axes.plot(*xy(points[chosen]), "ko", markersize=11, fillstyle="none", label="chosen")
            axes.set(xlabel=setting, ylabel=f"dev {measure}")
            axes.grid(alpha=0.3)
            if setting == "C":
                axes.set(xscale="log", xlabel="C (larger is less regularised)")
                axes.xaxis.set_major_formatter("{x:g}")
        figure.axes[0].legend(frameon=False)
