"""`plot`: which words a map shows, and how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Annotated

import numpy as np

from w2vcli.errors import UsageError
from w2vcli.formats.loading import VectorsSource, as_model, as_vectors
from w2vcli.io.atomic import note_saved
from w2vcli.io.opening import Source, paths_among
from w2vcli.plots import layout
from w2vcli.plots.charts import draw_losses
from w2vcli.plots.figure import check_picture, drawing, label
from w2vcli.plots.layout import GAP, TSNE_FROM, Points, Projection
from w2vcli.report import busy
from w2vcli.settings import Count, Range, Seed, check, entry_point
from w2vcli.vectors import query
from w2vcli.vectors.lookup import Term, look_up, senses_of, term_at
from w2vcli.vectors.vectors import Vectors

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_WORDS = 1000
DEFAULT_COMMONEST = 150
DEFAULT_NEIGHBOURS = 10
FEW_WORDS = 5  # more than these make a map by themselves, and get no neighbours unless asked

# Lengths are in typographic points, 72 to the inch.
_SMALLEST_CANVAS = np.array([560.0, 400.0])
_HEADING, _MARGIN = 44.0, 45.0
_AREA_PER_CHARACTER = 500.0
_COLOURS = ["#1f5fa8", "#c2491d", "#22793a", "#7d44a5", "#a3265f", "#0f7c85", "#7a5a12", "#555555"]


@dataclass(frozen=True)
class Selection:
    title: str
    terms: Sequence[Term]
    groups: Sequence[int] = ()  # a colour for each term; none: all alike
    bold: int = 0  # how many of the first terms stand out
    arrows: Sequence[tuple[int, int]] = ()  # from one term to another


@dataclass(frozen=True)
class Plot:
    title: str
    labels: list[str]  # the words of a map, or the names of the curves
    figure: "Figure"

    def __repr__(self) -> str:
        return f"Plot({self.title!r}, {len(self.labels):,} labels)"

    def _repr_png_(self) -> bytes:
        self.figure.savefig(image := BytesIO(), format="png")
        return image.getvalue()

    def to_json(self) -> dict[str, str | list[str]]:
        return {"title": self.title, "labels": self.labels}


@entry_point
def plot(
    vectors: VectorsSource,
    *words: VectorsSource,
    output: Source | None = None,
    n: Annotated[int, Range(0)] | None = None,
    method: Projection | None = None,
    seed: Seed = 1,
    limit: Count | None = None,
    analogy: bool = False,
    arrows: bool = False,
    loss: bool = False,
    progress: bool = False,
) -> Plot:
    """A map of the words and their `n` neighbours, or of the `n` commonest words.

    With `loss=True`, each argument is a model, and gets a curve. `output` is a .png, .svg or .pdf.
    """
    if analogy + arrows + loss + (n is not None) > 1 or (loss and method):
        raise UsageError(
            "Give only one of `analogy`, `arrows`, `loss`, `n`; `loss` has no `method`."
        )
    if output is not None:
        check_picture(output, paths_among(vectors, *(words if loss else ())))
    if loss:
        curves = {
            str(model) if paths_among(model) else f"model {k}": as_model(model).losses
            for k, model in enumerate([vectors, *words], 1)
        }
        picture = Plot("Training loss", list(curves), draw_losses(curves, output))
    else:
        loaded, asked = as_vectors(vectors, limit), [check("words", word, str) for word in words]
        chosen = _arrows(loaded, asked, analogy) if analogy or arrows else _words(loaded, asked, n)
        figure = _draw(chosen, output, method, seed)
        picture = Plot(chosen.title, [term.word for term in chosen.terms], figure)
    if output is not None:
        note_saved(output)
    return picture


def _words(vectors: Vectors, words: Sequence[str], n: int | None) -> Selection:
    """A neighbour of several words takes the colour of the one that it is nearest to."""
    if not words:
        _check_size(count := min(DEFAULT_COMMONEST if n is None else n, len(vectors)))
        terms = [term_at(vectors, row) for row in range(count)]
        return Selection(f"The {count:,} commonest words", terms)
    if n is None:
        n = DEFAULT_NEIGHBOURS if len(words) <= FEW_WORDS else 0
    _check_size(len(words))
    chosen = _distinct([term for word in words for term in _word_or_senses(vectors, word)])
    _check_size(len(chosen) * (1 + min(n, len(vectors))))
    if n == 0:
        return Selection(f"{len(chosen):,} words", chosen)
    found = query.search(vectors, [query.Query([term]) for term in chosen], n)
    terms = _distinct([*chosen, *(look_up(vectors, m.word) for matches in found for m in matches)])
    units = np.array([term.unit for term in terms])
    groups = (units @ units[: len(chosen)].T).argmax(axis=1).tolist()
    named = ", ".join(term.word for term in chosen) if len(chosen) <= FEW_WORDS else "each word"
    return Selection(f"Neighbours of {named}", terms, groups, bold=len(chosen))


def _arrows(vectors: Vectors, words: Sequence[str], is_analogy: bool) -> Selection:
    """An arrow from the first word to the second, from the third to the fourth, and so on."""
    if is_analogy and len(words) != 3:
        raise UsageError("`analogy` takes three words, such as `king man woman`.")
    if not is_analogy and (not words or len(words) % 2):
        raise UsageError("`arrows` takes words in pairs, such as `man king woman queen`.")
    _check_size(len(words))
    title, ends = "Word pairs", [look_up(vectors, word) for word in words]
    if is_analogy:
        (matches,) = query.search(vectors, [query.Query.analogy(ends).searchable()], 1)
        if not matches:
            raise UsageError("The vectors have no fourth word to answer with.")
        a, b, c, d = *ends, look_up(vectors, matches[0].word)
        title, ends = f"{a.word} − {b.word} + {c.word} ≈ {d.word}", [b, a, c, d]
    terms, spellings = _distinct(ends), list(dict.fromkeys(term.word for term in ends))
    tails, heads = ([spellings.index(term.word) for term in ends[k::2]] for k in (0, 1))
    groups = [int(at not in tails) for at in range(len(terms))]
    return Selection(title, terms, groups, arrows=list(zip(tails, heads, strict=True)))


def _check_size(count: int) -> None:
    if not 0 < count <= MAX_WORDS:
        raise UsageError(
            f"A map holds 1 to {MAX_WORDS:,} words, not {count:,}. Change `n`, or see more with "
            "`w2v export --format projector`."
        )


def _word_or_senses(vectors: Vectors, word: str) -> list[Term]:
    row = vectors.find(word)
    return ([] if row is None else senses_of(vectors, row)) or [look_up(vectors, word)]


def _distinct(terms: Sequence[Term]) -> list[Term]:
    return list({term.word: term for term in terms}.values())


def _draw(chosen: Selection, path: Source | None, method: Projection | None, seed: int) -> "Figure":
    units = np.array([term.unit for term in chosen.terms])
    if chosen.arrows and method == "tsne":
        raise UsageError("t-SNE does not keep directions, so it cannot show arrows. Drop `method`.")
    if len(chosen.arrows) > 2 and method is None:
        points, caption = layout.project_along(units, chosen.arrows)
    else:
        method = method or ("pca" if len(units) < TSNE_FROM else "tsne")
        points, caption = layout.project(units, method, seed)
    words = [label(term.word) + " (composed)" * (term.row is None) for term in chosen.terms]
    # The page grows with the words, so that labels keep their size and find room.
    characters = sum(len(word) + sum(c >= "\u2e80" for c in word) + 1 for word in words)
    growth = np.sqrt(characters * _AREA_PER_CHARACTER / _SMALLEST_CANVAS.prod())
    canvas, low, high = _SMALLEST_CANVAS * max(1, growth), points.min(axis=0), points.max(axis=0)
    # Both axes are scaled alike, which keeps angles and distances true.
    scale = ((canvas - 2 * _MARGIN) / np.maximum(high - low, 1e-6)).min()
    points = canvas / 2 + (points - (low + high) / 2) * scale
    title, width, height = label(chosen.title, longest=70), canvas[0], canvas[1] + _HEADING
    with busy("Drawing"), drawing(path, [title, *words], (width / 72, height / 72)) as figure:
        figure.set_layout_engine(None)  # with "none", saving would draw everything twice
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        axes.set_axis_off()  # a projection's own units mean nothing
        axes.text(12, height - 22, title, size=13)
        axes.text(12, height - 37, caption, size=8, color="#666666")
        _mark(axes, chosen, words, points, canvas)
    return figure


def _mark(
    axes: "Axes", chosen: Selection, words: list[str], points: Points, canvas: Points
) -> None:
    """Draw the points and arrows, and write each word where it covers none of them."""
    colours = [_COLOURS[group % len(_COLOURS)] for group in chosen.groups or [0] * len(words)]
    axes.scatter(points[:, 0], points[:, 1], s=14, c=colours, linewidths=0, zorder=3)
    shafts = [np.empty((0, 2))]
    for tail, head in chosen.arrows:
        style = {"arrowstyle": "-|>", "color": "#888888", "shrinkA": GAP, "shrinkB": GAP}
        axes.annotate("", tuple(points[head]), tuple(points[tail]), arrowprops=style, zorder=1)
        shafts.append(np.linspace(points[tail], points[head], 2 + 600 // len(words)))
    height = 12 if len(words) < TSNE_FROM else 9
    texts = [
        axes.text(0, 0, word, size=height, color=colour, ha="center", va="center", zorder=4)
        for word, colour in zip(words, colours, strict=True)
    ]
    for text in texts[: chosen.bold]:
        text.set(size=height + 3, weight="bold")
    sizes = np.array([text.get_window_extent().size for text in texts]) * 72 / axes.figure.dpi + 2
    centres = layout.place_labels(points, sizes, canvas, avoid=np.concatenate(shafts))
    for text, centre in zip(texts, centres, strict=True):
        text.set_position(centre)
    # A line leads to each label that had to move away. NaN parts one line from the next.
    edges = np.clip(points, centres - sizes / 2, centres + sizes / 2)
    lines = np.stack([points, edges, points * np.nan], 1)[np.hypot(*(edges - points).T) > 2 * GAP]
    axes.plot(*lines.reshape(-1, 2).T, color="#bbbbbb", linewidth=0.5, zorder=2)
