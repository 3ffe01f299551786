"""What every picture shares: its style, its fonts and how it is saved."""

import logging
import warnings
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from w2vcli.errors import UsageError, W2vError
from w2vcli.io.atomic import check_output, replacing
from w2vcli.io.opening import Source, is_standard_stream
from w2vcli.report import note

if TYPE_CHECKING:
    from matplotlib.figure import Figure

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
