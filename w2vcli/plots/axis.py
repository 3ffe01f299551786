"""Words as bars along an axis."""

from collections.abc import Sequence

from w2vcli.errors import UsageError
from w2vcli.io.opening import Source
from w2vcli.plots.figure import drawing, label
from w2vcli.vectors.query import Match

MOST_BARS = 200


def draw_axis(pairs: Sequence[tuple[str, str]], ranked: Sequence[Match], path: Source) -> None:
    if len(ranked) > MOST_BARS:
        raise UsageError(
            f"The plot holds {MOST_BARS} words, not {len(ranked):,}. Keep the ends with `n`."
        )
    names, scores = [label(word) for word, _ in ranked], [score for _, score in ranked]
    left, right = (label(", ".join(side)) for side in zip(*pairs, strict=True))
    with drawing(path, [*names, left, right], (7, 1.2 + 0.22 * len(names))) as figure:
        axes = figure.subplots()
        axes.barh(range(len(names)), scores, color=["C0" if s < 0 else "C1" for s in scores])
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="cosine with the axis", ylim=(len(names), -1))
        axes.set_title(f"← {left}", loc="left", color="C0")
        axes.set_title(f"{right} →", loc="right", color="C1")
        axes.axvline(0, color="black", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)
