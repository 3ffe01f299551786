"""Watching a corpus for scripts that put no spaces between words."""

from dataclasses import replace

from w2vcli.errors import W2vError
from w2vcli.report import note
from w2vcli.text.patterns import HAN, SPACELESS_RUN, unicode_pattern
from w2vcli.text.segmenting import is_segmented
from w2vcli.text.tokenizer import FIRST_RULES, Tokenizer
from w2vcli.text.vocabulary import Vocabulary

_NOTICEABLE = 0.02  # of the characters; less is quoted names, too rare to become words
_DOMINANT = 0.2
_SAMPLES, _SAMPLE_LENGTH = 16, 1000
# What the first rules cannot cut: runs far longer than any word. Hiragana tells Japanese.
_CLAUSE = (
    r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16,}"
    r"|(?=[\p{Han}\p{Katakana}ー]{0,20}\p{Hiragana})[\p{Han}\p{Hiragana}\p{Katakana}ー]{9,}"
)


class ScriptWatch:
    """Keeps `tokenizer` right for the block last seen: text that comes segmented is not cut."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._start = tokenizer
        self.tokenizer = replace(tokenizer, segment_chinese=tokenizer.kind == "words")
        self._script = HAN if tokenizer.rules == FIRST_RULES else SPACELESS_RUN
        self._saw_raw = self._saw_segmented = False
        self._characters = 0
        self._in_clauses = 0.0

    def see(self, text: str) -> None:
        if self._start.kind != "words":
            return
        self._characters += len(text)
        stride = max(_SAMPLE_LENGTH, len(text) // _SAMPLES)
        sample = "".join(text[at : at + _SAMPLE_LENGTH] for at in range(0, len(text), stride))
        if len(sample.encode()) <= (1 + _NOTICEABLE) * len(sample):  # next to no other script
            return
        if self._start.rules == FIRST_RULES:
            self._in_clauses += _share(_CLAUSE, sample) * len(text)
        if _share(self._script, sample) > _NOTICEABLE:
            self._choose(sample)

    def _choose(self, sample: str) -> None:
        if self._start.rules != FIRST_RULES and self._start.vocabulary is None:
            self.tokenizer = replace(self.tokenizer, presegmented=is_segmented(sample))
            if self.tokenizer.presegmented:
                self._saw_segmented = True
                return
        self._saw_raw = True

    def include(self, other: "ScriptWatch") -> None:
        """Take in what was seen of another piece of the corpus."""
        self._saw_segmented |= other._saw_segmented

    def tokenizer_for(self, vocabulary: Vocabulary) -> Tokenizer:
        """The one to store with the corpus's words."""
        start = self._start
        if start.kind != "words" or not unicode_pattern(self._script).search("".join(vocabulary)):
            return start
        presegmented = start.presegmented or self._saw_segmented
        return replace(start, segment_chinese=True, presegmented=presegmented)

    def report(self) -> None:
        if self._in_clauses > _NOTICEABLE * self._characters:
            finding = (
                f"{self._in_clauses / self._characters:.0%} of the text is Japanese, Thai, Lao, "
                "Khmer or Burmese, which a model of w2v 0.1.0 does not segment, so whole clauses "
                "become words. Train a new model, or put spaces between the words."
            )
            if self._in_clauses > _DOMINANT * self._characters:
                raise W2vError(finding)
            note(finding)
        if self._saw_raw:
            note("Text without spaces between its words was segmented; queries will be too.")
        if self._saw_segmented:
            note("Text that came segmented keeps its own words.")


def _share(pattern: str, text: str) -> float:
    return sum(map(len, unicode_pattern(pattern).findall(text))) / len(text)
