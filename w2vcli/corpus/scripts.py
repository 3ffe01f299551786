"""Watching a corpus for scripts that put no spaces between words."""

from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.text.tokenizer import HAN, unicode_pattern

_NOTICEABLE = 0.02  # of the characters; less is quoted names, too rare to become words
_DOMINANT = 0.2
_ENOUGH_SEEN = 50_000_000  # characters, to refuse without reading the rest
_SAMPLES, _SAMPLE_LENGTH = 16, 1000
# Runs far longer than any word. Japanese is told from Chinese by its hiragana.
_CLAUSE = (
    r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16,}"
    r"|(?=[\p{Han}\p{Katakana}ー]{0,20}\p{Hiragana})[\p{Han}\p{Hiragana}\p{Katakana}ー]{9,}"
)
_MEND = "Put spaces between its words with a segmenter, then train with `tokenizer='whitespace'`."


class ScriptWatch:
    """Tells of Chinese, which we segment, and refuses a corpus in a script that we cannot."""

    def __init__(self) -> None:
        self._has_chinese = False
        self._characters = 0
        self._in_clauses = 0.0

    def see(self, text: str) -> None:
        self._characters += len(text)
        stride = max(_SAMPLE_LENGTH, len(text) // _SAMPLES)
        sample = "".join(text[at : at + _SAMPLE_LENGTH] for at in range(0, len(text), stride))
        if len(sample.encode()) <= (1 + _NOTICEABLE) * len(sample):  # next to no other script
            return
        self._has_chinese |= _share(HAN, sample) > _NOTICEABLE
        self._in_clauses += _share(_CLAUSE, sample) * len(text)
        if self._characters > _ENOUGH_SEEN:
            self._refuse_clauses()

    def _refuse_clauses(self) -> None:
        if self._in_clauses > _DOMINANT * self._characters:
            raise W2vError(f"{self._finding()}, and whole clauses would become words. {_MEND}")

    def report(self) -> None:
        self._refuse_clauses()
        if self._has_chinese:
            note("Chinese text was segmented with jieba; queries will be too.")
        if self._in_clauses > _NOTICEABLE * self._characters:
            note(f"{self._finding()}. {_MEND}")

    def _finding(self) -> str:
        return (
            f"{self._in_clauses / self._characters:.0%} of the text is in a script without spaces "
            "that w2v cannot segment (Japanese, Thai, Lao, Khmer or Burmese)"
        )


def _share(pattern: str, text: str) -> float:
    return sum(map(len, unicode_pattern(pattern).findall(text))) / len(text)
