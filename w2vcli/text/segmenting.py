"""Word boundaries in the scripts that put no spaces between words.

Each function takes words between ASCII white space. A segmenter is imported only for such text.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import accumulate
from typing import Any

from w2vcli.text.patterns import HAN, SPACELESS, SPACELESS_RUN, unicode_pattern
from w2vcli.text.vocabulary import Vocabulary

# A word that may hold such a script, and is no hashtag or mention. Its blocks stand in for the
# script's properties, since `re` passes over other text far faster than `regex` does.
_BLOCKS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# It is compiled at its first use, which saves a query 2 ms.
_CANDIDATE = f"(?<![^ \n])([^ \n#@{_BLOCKS}]*+[{_BLOCKS}][^ \n]*)"
_MOST_PARTS = 4  # a writer's word that ICU cuts into more is a clause
_LONGEST_WORD = 12  # characters, of the words that are tried besides ICU's own
_FIRST_HAN = "\u4e00"
_FIRST_CJK = "\u2e80"  # below it, a single character is a letter and not a word


def segment(text: str, with_jieba: bool = False) -> str:
    """Put spaces where ICU's dictionaries find boundaries, or jieba's in simplified Chinese.

    ICU lacks everyday words of the mainland, such as 外卖. jieba knows no traditional characters.
    """
    parts = re.split(_CANDIDATE, text)
    if len(parts) > 1:
        pieces = unicode_pattern(f"({SPACELESS_RUN})").split("\n".join(parts[1::2]))
        is_jiebas = [with_jieba and _is_simplified(run) for run in pieces[1::2]]
        cut = {}
        for by_jieba in set(is_jiebas):  # one call is three times as fast as one for each run
            runs = (run for run, by in zip(pieces[1::2], is_jiebas, strict=True) if by == by_jieba)
            words = (_jieba_words if by_jieba else _icu_words)("\n".join(runs))
            cut[by_jieba] = iter(" ".join(words).split("\n"))
        pieces[1::2] = [next(cut[by_jieba]) for by_jieba in is_jiebas]
        parts[1::2] = " ".join(pieces).split("\n")
    return "".join(parts)


def _is_simplified(run: str) -> bool:
    """GB 2312 holds the simplified characters. It holds kana too, which come before Han."""
    return min(run) >= _FIRST_HAN and b"?" not in run.encode("gb2312", "replace")


def _jieba_words(text: str) -> list[str]:
    import rjieba

    return [_parts(word) if len(word) > 2 else word for word in rjieba.cut(text)]


@lru_cache(100_000)
def _parts(word: str) -> str:
    """Places and long compounds are too rare whole, so ICU cuts them: 广东 省, 北京 大学."""
    import rjieba

    if len(word) == 3 and rjieba.tag(word)[0][1] != "ns":  # the tag of a place
        return word
    parts = _icu_words(word)
    return " ".join(parts) if all(len(part) > 1 for part in parts[:-1]) else word


def segment_with_jieba(text: str) -> str:
    """Chinese alone, as the first rules cut it."""
    import rjieba

    return unicode_pattern(HAN).sub(lambda run: f" {' '.join(rjieba.cut(run[0]))} ", text)


def is_segmented(text: str) -> bool:
    """Whether its writer has already set more boundaries than ICU would add."""
    runs = unicode_pattern(SPACELESS_RUN).findall(text)
    gaps = unicode_pattern(rf"(?<={SPACELESS})[ \u3000]+(?={SPACELESS})").findall(text)
    return bool(gaps) and len(gaps) > len(segment(" ".join(runs)).split()) - len(runs)


def segment_clauses(text: str) -> str:
    """Leave the writer's words alone, and cut only what is too long to be one."""

    def cut(word: re.Match[str]) -> str:
        parts = segment(word[0])
        return parts if len(parts.split()) > _MOST_PARTS else word[0]

    return re.sub(_CANDIDATE, cut, text)


def segment_into(vocabulary: Vocabulary, text: str) -> str:
    """Cut into the words of a vocabulary that another segmenter made."""

    def cut_run(run: Any) -> str:
        return f" {' '.join(_cheapest_words(run[0], vocabulary))} "

    def cut(word: re.Match[str]) -> str:
        known = word[0] in vocabulary
        return word[0] if known else unicode_pattern(SPACELESS_RUN).sub(cut_run, word[0])

    return re.sub(_CANDIDATE, cut, text)


def _cheapest_words(run: str, vocabulary: Vocabulary) -> list[str]:
    """The shortest path through the known words and ICU's own.

    A known word costs 2, and 1 more if it ends where ICU has no boundary. An unknown word of
    ICU's costs 4 a character, so that any known parts beat it.
    """
    stops = list(accumulate(map(len, _icu_words(run))))
    icu_starts = dict(zip(stops, [0, *stops], strict=False))
    best = {0: (0, 0)}  # for each boundary, the cost up to it and the boundary before it
    for stop in range(1, len(run) + 1):
        if stop not in icu_starts and unicodedata.category(run[stop]).startswith("M"):
            continue
        shortest, cost = 1 if run[stop - 1] >= _FIRST_CJK else 2, 2 + (stop not in icu_starts)
        paths = [
            (best[start][0] + cost, start)
            for start in range(max(0, stop - _LONGEST_WORD), stop - shortest + 1)
            if start in best and run[start:stop] in vocabulary
        ]
        if (start := icu_starts.get(stop)) is not None:
            known = run[start:stop] in vocabulary
            paths.append((best[start][0] + (cost if known else 4 * (stop - start)), start))
        if paths:
            best[stop] = min(paths)
    words, stop = [], len(run)
    while stop:
        words.append(run[best[stop][1] : stop])
        stop = best[stop][1]
    return words[::-1]


def _icu_words(text: str) -> list[str]:
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(text, ""))
