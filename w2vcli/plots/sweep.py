"""The settings that a classifier tried, against how each did on the dev rows."""

from collections.abc import Sequence
from itertools import groupby

from w2vcli.classify.text.task import Trial
from w2vcli.io.opening import Source
from w2vcli.plots.figure import drawing


def draw_sweep(sweep: Sequence[Trial], chosen: Trial, path: Source) -> None:
    with drawing(path, [], (9, 3.8)) as figure:
        for axes, measure in zip(figure.subplots(1, 2), ("dev_accuracy", "dev_loss"), strict=True):
            for variant, group in groupby(sweep, lambda trial: trial.variant):
                points = [(trial.value, getattr(trial, measure)) for trial in group]
                axes.plot(*zip(*points, strict=True), marker=".", label=variant)
            spot = chosen.value, getattr(chosen, measure)
            axes.plot(*spot, "ko", markersize=11, fillstyle="none", label="chosen")
            axes.set(xlabel=chosen.setting, ylabel=measure.replace("_", " "))
            axes.grid(alpha=0.3)
            if chosen.setting == "C":
                axes.set(xscale="log", xlabel="C (larger is less regularised)")
                axes.xaxis.set_major_formatter("{x:g}")
        figure.axes[0].legend(frameon=False)
