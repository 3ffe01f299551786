"""A labelled map of words."""

from typing import TYPE_CHECKING

import numpy as np

from w2vcli.errors import UsageError
from w2vcli.io.opening import Source
from w2vcli.plots.figure import drawing, label
from w2vcli.plots.labels import GAP, Points, place_labels
from w2vcli.plots.projection import Projection, project, project_along
from w2vcli.plots.selection import Selection
from w2vcli.report import busy

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

DEFAULT_SEED = 1
TSNE_FROM = 30  # with fewer words, PCA loses little and its distances can be read

# Lengths are in typographic points, 72 to the inch.
_SMALLEST_CANVAS = np.array([560.0, 400.0])
_HEADING, _MARGIN = 44.0, 45.0
_AREA_PER_CHARACTER = 500.0
_COLOURS = ["#1f5fa8", "#c2491d", "#22793a", "#7d44a5", "#a3265f", "#0f7c85", "#7a5a12", "#555555"]


def draw_word_map(
    selection: Selection, path: Source | None, method: Projection | None, seed: int
) -> "Figure":
    points, caption = _project(selection, method, seed)
    words = [label(term.word) for term in selection.terms]
    title = label(selection.title, longest=70)
    canvas = _canvas_for(words)
    points = _fit(points, canvas)
    colours = [_COLOURS[group % len(_COLOURS)] for group in selection.groups or [0] * len(words)]
    inches = canvas[0] / 72, (canvas[1] + _HEADING) / 72
    with busy("Drawing"), drawing(path, [title, *words], inches) as figure:
        axes = _blank_axes(figure, canvas, title, caption)
        axes.scatter(points[:, 0], points[:, 1], s=14, c=colours, linewidths=0, zorder=3)
        shafts = _draw_arrows(axes, points, selection)
        texts = _write_words(axes, words, colours, selection.bold)
        _move_beside(texts, points, axes, canvas, shafts)
    return figure


def _project(selection: Selection, method: Projection | None, seed: int) -> tuple[Points, str]:
    units = np.array([term.unit for term in selection.terms])
    if selection.arrows and method == "tsne":
        raise UsageError("t-SNE does not keep directions, so it cannot show arrows. Drop `method`.")
    if len(selection.arrows) > 2 and method is None:
        return project_along(units, selection.arrows)
    return project(units, method or ("pca" if len(units) < TSNE_FROM else "tsne"), seed)


def _canvas_for(words: list[str]) -> Points:
    """The page grows with the words, so that labels keep their size and find room."""
    characters = sum(len(word) + sum(c >= "\u2e80" for c in word) + 1 for word in words)
    return _SMALLEST_CANVAS * max(
        1, np.sqrt(characters * _AREA_PER_CHARACTER / _SMALLEST_CANVAS.prod())
    )


def _fit(points: Points, canvas: Points) -> Points:
    """Centre the points and scale both axes alike, which keeps angles and distances true."""
    low, high = points.min(axis=0), points.max(axis=0)
    scale = ((canvas - 2 * _MARGIN) / np.maximum(high - low, 1e-6)).min()
    return canvas / 2 + (points - (low + high) / 2) * scale


def _blank_axes(figure: "Figure", canvas: Points, title: str, caption: str) -> "Axes":
    """Axes in typographic points. A projection's own units mean nothing, so none are shown."""
    figure.set_layout_engine(None)  # with "none", saving would draw everything twice
    width, height = canvas[0], canvas[1] + _HEADING
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
    axes.set_axis_off()
    axes.text(12, height - 22, title, size=13)
    axes.text(12, height - 37, caption, size=8, color="#666666")
    return axes


def _draw_arrows(axes: "Axes", points: Points, selection: Selection) -> Points:
    """Returns points along the arrows, for labels to keep off."""
    shafts = [np.empty((0, 2))]
    for tail, head in selection.arrows:
        style = {"arrowstyle": "-|>", "color": "#888888", "shrinkA": GAP, "shrinkB": GAP}
        axes.annotate("", tuple(points[head]), tuple(points[tail]), arrowprops=style, zorder=1)
        shafts.append(np.linspace(points[tail], points[head], 2 + 600 // len(selection.terms)))
    return np.concatenate(shafts)


def _write_words(axes: "Axes", words: list[str], colours: list[str], bold: int) -> list["Text"]:
    size = 12 if len(words) < TSNE_FROM else 9
    texts = [
        axes.text(0, 0, word, size=size, color=colour, ha="center", va="center", zorder=4)
        for word, colour in zip(words, colours, strict=True)
    ]
    for text in texts[:bold]:
        text.set(size=size + 3, weight="bold")
    return texts


def _move_beside(
    texts: list["Text"], points: Points, axes: "Axes", canvas: Points, avoid: Points
) -> None:
    pixels = np.array([text.get_window_extent().size for text in texts])
    sizes = pixels * 72 / axes.figure.dpi + 2
    centres = place_labels(points, sizes, canvas, avoid)
    for text, point, centre, size in zip(texts, points, centres, sizes, strict=True):
        text.set_position(centre)
        edge = np.clip(point, centre - size / 2, centre + size / 2)
        if np.hypot(*(edge - point)) > 2 * GAP:  # a line leads to a label that had to move away
            axes.plot(*np.transpose([point, edge]), color="#bbbbbb", linewidth=0.5, zorder=2)
