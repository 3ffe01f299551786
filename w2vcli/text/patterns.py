"""The characters that words are made of."""

from functools import cache
from typing import Any

# Marks belong to their letter, which `\w` denies; Persian and Hindi have joiners inside words.
WORD = r"[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_]|[\u200c\u200d](?=[\p{L}\p{M}]))*"
SIGNED_RUN = (  # as WORD, with the signs that may belong to a word
    r"[\p{L}\p{N}_'#@][\p{L}\p{M}\p{N}_'#@]*+"
    r"(?:[\u200c\u200d][\p{L}\p{M}][\p{L}\p{M}\p{N}_'#@]*+)*+"
)
_PICTURE = (  # with its skin tone, or the tags that make it a region's flag
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}](?<![©®™])"
    r"[\p{Emoji_Modifier}\U000e0020-\U000e007f]*"
)
EMOJI = rf"\p{{Regional_Indicator}}{{2}}|[0-9]\u20e3|{_PICTURE}(?:\u200d{_PICTURE})*"
HAN = r"\p{Han}+"
_SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
SPACELESS = f"[{_SPACELESS}]"  # a character of a script that puts no spaces between words
SPACELESS_RUN = rf"{SPACELESS}[{_SPACELESS}\p{{M}}\u200c\u200d]*"


@cache
def unicode_pattern(pattern: str) -> Any:
    """Compile a pattern with Unicode properties; a query in ASCII never pays for the import."""
    import regex

    return regex.compile(pattern)
