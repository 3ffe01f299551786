"""Choosing installed fonts that between them have every character of a picture."""

import logging
from collections.abc import Iterable

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from w2vcli.errors import W2vError
from w2vcli.report import note

_BUNDLED = "DejaVu Sans"
_INSTALL = (
    "Install one that has them, such as Noto Sans (on Debian or Ubuntu: `apt install "
    "fonts-noto-cjk` for Chinese, Japanese and Korean, `fonts-noto-core` for other scripts)"
)

# It warns whenever a font lacks the exact weight, as most Chinese fonts do.
logging.getLogger("matplotlib.font_manager").setLevel(logging.ERROR)


def families_for(texts: Iterable[str], viewer_has_fonts: bool) -> list[str]:
    """Font families in the order to try. Letters that would be drawn as boxes are an error."""
    families = [_BUNDLED]
    missing = set("".join(texts)) - set("\n\u200c\u200d")
    missing -= _characters_in(font_manager.findfont(_BUNDLED), missing)
    # Matplotlib's own list is cached, and misses a font that was installed on our advice.
    for path in sorted(font_manager.findSystemFonts() if missing else [], key=_plain_sans_first):
        if missing and (found := _characters_in(path, missing)):
            font_manager.fontManager.addfont(path)
            families.append(FT2Font(path).family_name)
            missing -= found
    if missing and not viewer_has_fonts:
        problem = f"No installed font has the characters {' '.join(sorted(missing)[:8])}."
        if any(character.isalpha() for character in missing):
            raise W2vError(f"{problem} {_INSTALL}, or save as .svg, which a browser can show.")
        note(f"{problem} They are drawn as boxes; an .svg file leaves them to the browser.")
    return [*families, "sans-serif"]


def _plain_sans_first(path: str) -> tuple[bool, bool, int, str]:
    name = path.lower()
    return "sans" not in name, "regular" not in name, len(name), name


def _characters_in(path: str, wanted: set[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return set()
    # Bitmap fonts cannot be scaled, and a last-resort font has a box for everything.
    if not font.scalable or font.family_name.replace(" ", "").strip(".").startswith("LastResort"):
        return set()
    return {character for character in wanted if font.get_char_index(ord(character))}
