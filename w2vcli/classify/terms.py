"""Terms: the words, runs of words and marks for which fine-tuning learns a row."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

# What tokenizers drop although it carries feeling: ! and ?, smileys and emoji.
_MARK = re.compile(r"[!?！？\u2600-\u27bf\U0001f300-\U0001faff]|[:;]-?[()]")


def terms_of(text: str, words: Sequence[str], ngrams: int) -> list[str]:
    """Each term once, in lower case. The words of a run have a space between them."""
    singles = runs = [word.lower() for word in words]
    terms = singles + _MARK.findall(text)
    for length in range(1, ngrams):
        runs = [f"{run} {word}" for run, word in zip(runs, singles[length:], strict=False)]
        terms += runs
    return list(dict.fromkeys(terms))


def index_terms(
    texts: Iterable[Sequence[str]], least_count: int, most: int | None = None
) -> dict[str, int]:
    """A row number for each term that is worth one, the most common first."""
    counts = Counter(chain.from_iterable(texts)).most_common(most)
    kept = (term for term, count in counts if count >= least_count)
    return {term: row for row, term in enumerate(kept)}
