"""What every picture shares: its style, its fonts and how it is saved."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from w2vcli.errors import UsageError
from w2vcli.io.atomic import check_output, replacing
from w2vcli.io.opening import Source, is_standard_stream

if TYPE_CHECKING:
    from matplotlib.figure import Figure

LONGEST_LABEL = 40
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # `$$` is a word, not a formula
    "svg.fonttype": "none",  # labels stay text that can be searched and copied
    "svg.hashsalt": "w2v",  # the same picture gives the same bytes
    "figure.dpi": 150,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def check_picture(path: Source, inputs: Iterable[Source] = ()) -> None:
    """Refuse a picture's path before any work starts. Matplotlib is not imported."""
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

    from w2vcli.plots.fonts import families_for

    kind = "png" if path is None else _format_of(path)
    fonts = {"font.family": families_for(texts, viewer_has_fonts=kind == "svg")}
    with style.context(["default", _STYLE | fonts]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure(inches, layout="constrained")
        FigureCanvasAgg(figure)  # so that text can be measured before it is saved
        yield figure
        if path is not None:
            metadata = {"Date": None} if kind == "svg" else None
            with replacing(path) as scratch:
                figure.savefig(scratch, format=kind, metadata=metadata)


def _format_of(path: Source) -> str:
    kind = "png" if is_standard_stream(path) else Path(path).suffix.lower()[1:]
    if kind not in ("png", "svg"):
        raise UsageError(f"Cannot draw {path}: its name must end in .png or .svg.")
    return kind
