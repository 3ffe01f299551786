"""`plot`: which words a map shows, where PCA or t-SNE puts them, and how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from w2vcli.arrays import Floats, unit_rows
from w2vcli.errors import UsageError, W2vError
from w2vcli.formats.loading import VectorsSource, as_model, as_vectors
from w2vcli.io.opening import Source, paths_among
from w2vcli.plots.charts import check_picture, draw_losses, drawing, label
from w2vcli.report import busy, progress
from w2vcli.settings import Count, Range, Seed, check, entry_point
from w2vcli.threads import one_blas_thread
from w2vcli.vectors import query
from w2vcli.vectors.vectors import Term, Vectors, look_up, senses_of, term_at

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Points = NDArray[np.float64]  # a row of x and y for each, in typographic points
Projection = Literal["pca", "tsne"]

MAX_WORDS = 1000
DEFAULT_COMMONEST = 150
DEFAULT_NEIGHBOURS = 10
FEW_WORDS = 5  # more than these make a map by themselves, and get no neighbours unless asked
PERPLEXITY = 30
EXAGGERATION = 4
PHASES = ((100, EXAGGERATION, 0.5), (600, 1, 0.8))  # steps, the factor on P, and the momentum
_BISECTIONS = 24
FEWEST_FOR_TSNE = 4
TSNE_FROM = 30  # words; with fewer, PCA loses little and its distances can be read

# Lengths are in typographic points, 72 to the inch.
_SMALLEST_CANVAS = np.array([560.0, 400.0])
_HEADING, _MARGIN = 44.0, 45.0
_AREA_PER_CHARACTER = 500.0
GAP = 3.0  # between a point and its label, and the half-width that labels leave free around it
_STEP = 4.0  # between the rings on which a label is tried
_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False).reshape(4, -1).T.ravel()
_OUTWARD = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
_ON_SQUARE = _OUTWARD / np.abs(_OUTWARD).max(axis=1, keepdims=True)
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
    check_picture(output, paths_among(vectors, *(words if loss else ())))
    if loss:
        curves = {
            str(model) if paths_among(model) else f"model {k}": as_model(model).losses
            for k, model in enumerate([vectors, *words], 1)
        }
        return Plot("Training loss", list(curves), draw_losses(curves, output))
    loaded, asked = as_vectors(vectors, limit), [check("words", word, str) for word in words]
    chosen = _arrows(loaded, asked, analogy) if analogy or arrows else _words(loaded, asked, n)
    figure = _draw(chosen, output, method, seed)
    return Plot(chosen.title, [term.word for term in chosen.terms], figure)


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
        points, caption = project_along(units, chosen.arrows)
    else:
        method = method or ("pca" if len(units) < TSNE_FROM else "tsne")
        points, caption = project(units, method, seed)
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


def project(units: Floats, method: Projection, seed: int) -> tuple[Points, str]:
    """A point for each vector, and a caption that says how far to trust the picture."""
    points, kept = _principal_components(units)
    if method == "pca" or not points.any():
        return points, f"PCA of the unit vectors; it keeps {kept:.0%} of their variance"
    if len(units) < FEWEST_FOR_TSNE:
        raise UsageError(f"t-SNE needs {FEWEST_FOR_TSNE} words or more. Use `method='pca'`.")
    # Starting from PCA keeps the large-scale layout; t-SNE wants that start small.
    # Given a start it makes no random choice, so the seed acts only here.
    start = points / points.std() + np.random.default_rng(seed).normal(0, 0.3, points.shape)
    points = tsne(units, (1e-4 * start).astype(np.float32)).astype(float)
    caption = "t-SNE: near words are alike, but long distances mean little"
    return _principal_components(points)[0], caption  # turned to lie wide


def project_along(units: Floats, arrows: Sequence[tuple[int, int]]) -> tuple[Points, str]:
    """Plain PCA shows how pairs differ from each other, and hides the relation that they share."""
    along = unit_rows(np.mean([units[head] - units[tail] for tail, head in arrows], axis=0))
    across, _ = _principal_components(units - np.outer(units @ along, along))
    caption = "Across: the arrows' mean direction, which favours them. Up: PCA of what remains"
    return np.stack([units @ along, across[:, 0]], axis=1), caption


def _principal_components(units: Floats | Points) -> tuple[Points, float]:
    centred = units.astype(float) - units.mean(axis=0, dtype=float)
    left, spread, _ = np.linalg.svd(centred, full_matrices=False)
    points = np.zeros((len(units), 2))
    points[:, : len(spread[:2])] = left[:, :2] * spread[:2]
    total = float((spread**2).sum())
    return points, float((points**2).sum()) / total if total else 1.0


def tsne(units: Floats, start: Floats) -> Floats:
    """Exact t-SNE (van der Maaten and Hinton 2008): points (N, 2) descend KL(P ‖ Q).

    For a map's thousand words at most, whole matrices take a third of scikit-learn's time.
    """
    wanted = affinities(units, min(PERPLEXITY, len(units) / 2))
    points, rate = start.copy(), max(len(units) / EXAGGERATION / 4, 50)
    total = sum(steps for steps, _, _ in PHASES)
    with one_blas_thread(), progress("Laying out", total, "steps") as advance:
        for steps, factor, momentum in PHASES:
            target, update, gains = factor * wanted, np.zeros_like(points), np.ones_like(points)
            for _ in range(steps):
                gradient = kl_gradient(target, points)
                gains = np.maximum(np.where(update * gradient < 0, gains + 0.2, gains * 0.8), 0.01)
                update = momentum * update - rate * gains * gradient
                points += update
                advance(1)
    return points


def affinities(units: Floats, perplexity: float) -> Floats:
    """P (N, N): the symmetric mean of p(j|i) ∝ exp(β_i cos(i, j)), each β_i set by bisection."""
    cosines = units @ units.T
    np.fill_diagonal(cosines, -1)
    gaps = cosines - cosines.max(axis=1, keepdims=True)
    log_beta = np.zeros((len(units), 1), np.float32)
    for step in range(_BISECTIONS):
        logits = np.maximum(np.exp(log_beta) * gaps, -40)  # denormal numbers are slow
        np.fill_diagonal(weights := np.exp(logits), 0)
        sums = weights.sum(axis=1, keepdims=True)
        entropy = np.log(sums) - np.vecdot(weights, logits)[:, None] / sums
        log_beta += np.sign(entropy - np.log(perplexity)) * 8 / 2**step
    given = weights / sums
    return np.asarray((given + given.T) / (2 * len(units)))


def kl_gradient(target: Floats, points: Floats) -> Floats:
    """4 Σ_j (P_ij − Q_ij) W_ij (y_i − y_j), where W = 1 / (1 + |y_i − y_j|²) and Q = W / ΣW."""
    squares, ones = np.vecdot(points, points), np.ones(len(points), points.dtype)
    left, right = np.c_[points, ones, squares], np.c_[-2 * points, squares + 1, ones]
    kernel = left @ right.T
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    forces = kernel / -(ones @ kernel).sum()
    forces += target
    forces *= kernel
    sums = forces @ left  # Σ_j F_ij y_j, and then Σ_j F_ij
    return np.asarray(4 * (sums[:, 2:3] * points - sums[:, :2]))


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
    centres = place_labels(points, sizes, canvas, avoid=np.concatenate(shafts))
    for text, centre in zip(texts, centres, strict=True):
        text.set_position(centre)
    # A line leads to each label that had to move away. NaN parts one line from the next.
    edges = np.clip(points, centres - sizes / 2, centres + sizes / 2)
    lines = np.stack([points, edges, points * np.nan], 1)[np.hypot(*(edges - points).T) > 2 * GAP]
    axes.plot(*lines.reshape(-1, 2).T, color="#bbbbbb", linewidth=0.5, zorder=2)


def place_labels(points: Points, sizes: Points, canvas: Points, avoid: Points) -> Points:
    """The centre of each label: the nearest free place. Earlier labels have first choice."""
    dots = np.concatenate([points, avoid])
    centres = np.concatenate([dots, np.empty_like(points)])
    halves = np.concatenate([np.full_like(dots, GAP), sizes / 2])
    for at, point in enumerate(points, len(dots)):
        centres[at] = _nearest_free(point, halves[at], canvas, centres[:at], halves[:at])
    return centres[len(dots) :]


def _nearest_free(
    point: Points, half: Points, canvas: Points, centres: Points, halves: Points
) -> Points:
    """Tries rings of growing size around the point: the four sides first, from the right."""
    reaches = halves + half
    gaps = (np.abs(centres - point) - reaches - half).max(axis=1)
    for distance in np.arange(GAP + 0.5, np.hypot(*canvas), _STEP):
        spots = point + _ON_SQUARE * (half + GAP) + _OUTWARD * (distance - GAP)
        near = gaps <= distance  # no other box can touch this ring
        (x, y), (reach_x, reach_y) = centres[near].T, reaches[near].T
        hits = (np.abs(spots[:, :1] - x) < reach_x) & (np.abs(spots[:, 1:] - y) < reach_y)
        free = ((spots >= half) & (spots <= canvas - half)).all(axis=1) & ~hits.any(axis=1)
        if free.any():
            return spots[free.argmax()]
    raise W2vError("There is no room for so many labels. Plot fewer words.")
