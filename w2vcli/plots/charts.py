"""Pictures in one style, with fonts that can show their text, and the charts of plain data."""

import logging
import warnings
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2vcli.arrays import Longs
from w2vcli.errors import UsageError, W2vError
from w2vcli.io.atomic import check_output, note_saved, replacing
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 200
MOST_WITH_FIGURES = 30  # with more classes a cell is too small to write in
MOST_NAMED = 120
MOST_TOPICS = 100
LONGEST_LABEL = 40
_BUNDLED = "DejaVu Sans"
_INSTALL = (
    "Install one that has them, such as Noto Sans (on Debian or Ubuntu: `apt install "
    "fonts-noto-cjk` for Chinese, Japanese and Korean, `fonts-noto-core` for other scripts)"
)
# Undated, a picture always has the same bytes. Run-length coding halves the time to save a PNG.
_SAVING: dict[str, Any] = {
    "png": {"pil_kwargs": {"compress_type": zlib.Z_RLE}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # `$$` is a word, not a formula
    "svg.fonttype": "none",  # labels stay text that can be searched and copied
    "svg.hashsalt": "w2v",  # the same picture gives the same bytes
    "figure.dpi": 150,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def check_picture(path: Source | None, inputs: Iterable[Source] = ()) -> None:
    """Refuse a picture's path before any work starts. Matplotlib is not imported."""
    if path is not None:
        _format_of(path)
        check_output(path, inputs)


def label(text: str, longest: int = LONGEST_LABEL) -> str:
    """A user's text as one short line, with invisible characters spelt out."""
    shown = "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)
    return shown if len(shown) <= longest else shown[: longest - 1] + "…"


@contextmanager
def drawing(
    path: Source | None, texts: Iterable[str], inches: tuple[float, float]
) -> Iterator["Figure"]:
    """Yield a figure whose fonts can show `texts` (each from `label`), then save it to any path."""
    from matplotlib import style
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    kind = "png" if path is None else _format_of(path)
    fonts = {"font.family": families_for(texts, viewer_has_fonts=kind == "svg")}
    with style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(inches, layout="constrained")
        FigureCanvasAgg(figure)  # so that text can be measured before it is saved
        yield figure
        if path is not None:
            with replacing(path) as scratch:
                figure.savefig(scratch, format=kind, **_SAVING[kind])
            note_saved(path)


def _format_of(path: Source) -> str:
    kind = "png" if is_standard_stream(path) else Path(path).suffix.lower()[1:]
    if kind not in _SAVING:
        raise UsageError(f"Cannot draw {path}: its name must end in .png, .svg or .pdf.")
    return kind


def families_for(texts: Iterable[str], viewer_has_fonts: bool) -> list[str]:
    """Font families in the order to try. Letters that would be drawn as boxes are an error."""
    from matplotlib import font_manager, ft2font

    # It warns whenever a font lacks the exact weight, as most Chinese fonts do.
    logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)
    families = [_BUNDLED]
    missing = set("".join(texts)) - set("\n\u200c\u200d")
    missing -= _characters_in(font_manager.findfont(_BUNDLED), missing)
    # Matplotlib's own list is cached, and misses a font that was installed on our advice.
    fonts = sorted(font_manager.findSystemFonts() if missing else [], key=lambda p: (len(p), p))
    for path in sorted(fonts, key=lambda p: ("sans" not in p.lower(), "regular" not in p.lower())):
        if missing and (found := _characters_in(path, missing)):
            font_manager.fontManager.addfont(path)
            families.append(ft2font.FT2Font(path).family_name)
            missing -= found
    if missing and not viewer_has_fonts:
        problem = f"No installed font has the characters {' '.join(sorted(missing)[:8])}."
        if any(character.isalpha() for character in missing):
            raise W2vError(f"{problem} {_INSTALL}, or save as .svg, which a browser can show.")
        note(f"{problem} They are drawn as boxes; an .svg file leaves them to the browser.")
    return [*families, "sans-serif"]


def _characters_in(path: str, wanted: set[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return set()
    # Bitmap fonts cannot be scaled, and a last-resort font has a box for everything.
    if not font.scalable or font.family_name.replace(" ", "").strip(".").startswith("LastResort"):
        return set()
    return {character for character in wanted if font.get_char_index(ord(character))}


def draw_axis(
    pairs: Sequence[tuple[str, str]], ranked: Sequence[tuple[str, float, Any]], path: Source
) -> None:
    """A bar for each word's score, with a remark such as its count on the right."""
    if len(ranked) > MOST_BARS:
        raise UsageError(
            f"The plot holds {MOST_BARS} words, not {len(ranked):,}. Keep the ends with `n`."
        )
    names, scores = [label(word) for word, *_ in ranked], [score for _, score, _ in ranked]
    left, right = (label(", ".join(side)) for side in zip(*pairs, strict=True))
    with drawing(path, [*names, left, right], (7, 1.2 + 0.22 * len(names))) as figure:
        axes = figure.subplots()
        axes.barh(range(len(names)), scores, color=["C0" if s < 0 else "C1" for s in scores])
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel="cosine with the axis", ylim=(len(names), -1))
        axes.set_title(f"← {left}", loc="left", color="C0")
        axes.set_title(f"{right} →", loc="right", color="C1")
        if any(shown := [f"{r:,}" if isinstance(r, int) else r or "" for *_, r in ranked]):
            side = axes.secondary_yaxis("right", ylabel="count")
            side.set_yticks(range(len(names)), shown, color="#666666")
        axes.axvline(0, color="black", linewidth=0.8)
        axes.grid(axis="x", alpha=0.3)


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
            axes.set_yticks(range(len(names)), names)
            axes.set_xticks(range(len(names)), names)
            axes.tick_params(length=0, labelsize=10 if len(names) <= MOST_WITH_FIGURES else 7)
            for tick in axes.get_xticklabels() if longest > max(5, 40 / len(names)) else []:
                tick.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
        if len(names) <= MOST_WITH_FIGURES:
            for (row, column), share in np.ndenumerate(shares):
                text = f"{share:.0%}" if normalize else str(counts[row, column])
                colour = "white" if share > 0.55 else "black" if share else "silver"
                axes.text(column, row, text, color=colour, ha="center", va="center")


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


def draw_topics(names: Sequence[str], sizes: Sequence[int], path: Source) -> None:
    """A bar for each of the first topics, which are the largest."""
    shown = [label(name, longest=60) for name in names[:MOST_TOPICS]]
    with drawing(path, shown, (9, 1.2 + 0.25 * len(shown))) as figure:
        axes = figure.subplots()
        bars = axes.barh(range(len(shown)), sizes[:MOST_TOPICS])
        axes.bar_label(bars, fmt=lambda size: f"{size / sum(sizes):.1%}", padding=3)
        axes.set_yticks(range(len(shown)), shown)
        axes.set(xlabel="rows", ylim=(len(shown) - 0.4, -0.6))
        part = f"The largest {len(shown)} of " * (len(shown) < len(names))
        axes.set_title(f"{part}{len(names)} topics in {sum(sizes):,} rows")
