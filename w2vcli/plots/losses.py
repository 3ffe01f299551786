"""Loss curves."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from w2vcli.errors import W2vError
from w2vcli.io.opening import Source
from w2vcli.plots.figure import drawing, label

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_losses(curves: Mapping[str, Sequence[float]], path: Source | None) -> "Figure":
    """A line for each named model: its mean loss per example in each epoch."""
    from matplotlib.ticker import MaxNLocator

    for name, losses in curves.items():
        if not losses:
            raise W2vError(
                f"{name} records no loss. Only .w2v files of models that learn in epochs do."
            )
    names = [label(name) for name in curves]
    with drawing(path, names, (7, 4.5)) as figure:
        axes = figure.subplots()
        lines = [
            axes.plot(range(1, len(losses) + 1), losses, marker="o" if len(losses) < 50 else "")[0]
            for losses in curves.values()
        ]
        axes.legend(lines, names, frameon=False)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.set(xlabel="Epoch", ylabel="Mean loss per example", title="Training loss")
        axes.grid(axis="y", alpha=0.3)
    return figure
