"""Reading a corpus: encode every token, join phrases, then keep the vocabulary's words."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from w2v_kernels.text.intern import DROPPED, renumber
from w2vcli.arrays import Ids, Longs
from w2vcli.corpus.config import CorpusConfig
from w2vcli.corpus.corpus import Corpus, spans
from w2vcli.corpus.encoder import Encoded, Encoder, runs_of
from w2vcli.corpus.phrases import ROUNDS, find_phrases, join_phrases
from w2vcli.corpus.text import Texts, text_blocks
from w2vcli.errors import W2vError
from w2vcli.io.opening import Source, needing_room
from w2vcli.report import note, progress
from w2vcli.text.patterns import SPACELESS_RUN, share, unicode_pattern
from w2vcli.text.segmenting import is_segmented
from w2vcli.text.tokenizer import FIRST_RULES, Tokenizer
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.threads import Pool

# (tokens, least count): a short text would lose most of its words, a huge one keep its typos.
_MIN_COUNTS = ((0, 2), (100_000, 3), (500_000, 5), (200_000_000, 10), (1_000_000_000, 20))
_NO_WORDS = Vocabulary([], np.zeros(0, np.int64))
_NOTICEABLE = 0.02  # of the characters; less is quoted names, too rare to become words
_SAMPLES, _SAMPLE_LENGTH = 16, 1000


def read_corpus(
    source: Sequence[Source] | Texts,
    config: CorpusConfig,
    tokenizer: Tokenizer | None = None,
    known: Vocabulary | None = None,
    watch: Callable[[Iterator[str]], Iterator[str]] = iter,
) -> Corpus:
    """Give a model's `tokenizer` to cut the text as its corpus was cut, phrases included.

    The words in `known` keep their rows, however rare they are here; new words follow them.
    The blocks of text pass through `watch`, which may refuse them.
    """
    start = tokenizer or Tokenizer(config.tokenizer, config.keep_case)
    if known is not None:  # new words are to be learned, not cut into old ones
        start = replace(start, vocabulary=None)
    scripts = ScriptWatch(start)
    encoded = encode(watch(text_blocks(source, config)), scripts)
    if encoded.tokens == 0:
        raise W2vError("The corpus holds no text: not one word was found in it.")
    rounds = []
    for k in range(len(start.phrases) or ROUNDS * config.phrases):
        rounds.append(start.phrases[k] if start.phrases else find_phrases(encoded))
        join_phrases(encoded, rounds[k])
        encoded.ids, _ = renumbered(encoded.ids, np.arange(len(encoded.counts), dtype=np.int32))
    if config.phrases:
        note(f"Found {sum(map(len, rounds)):,} phrases.")
    old_ids, vocabulary, min_count = choose_vocabulary(encoded, config, known or _NO_WORDS)
    new_ids = np.full(len(encoded.counts), DROPPED, np.int32)
    new_ids[old_ids] = np.arange(len(old_ids))
    ids, neighbours = renumbered(encoded.ids, new_ids)
    if neighbours == 0:
        raise W2vError(
            "No line holds two words of the vocabulary, and windows do not cross lines. "
            "Put each sentence or document on one line, or lower `min_count`."
        )
    finished = replace(scripts.tokenizer_for(vocabulary), phrases=tuple(rounds))
    return Corpus(ids, vocabulary, encoded.counts[old_ids], finished, encoded.tokens, min_count)


def encode(blocks: Iterator[str], scripts: "ScriptWatch") -> Encoded:
    with (
        needing_room(
            "keep the encoded corpus in",
            "It takes 4 bytes a word; set TMPDIR to a folder with room.",
        ),
        tempfile.TemporaryFile(prefix="w2v-") as spool,
        progress("Reading", None, "characters") as advance,
        Pool() as writer,
        Pool() as interner,  # works on a block while the next is read and split
    ):
        encoder = Encoder(spool, scripts.tokenizer, writer)
        for text in blocks:
            scripts.see(text)
            interner.start(encoder.add, runs_of(text), scripts.tokenizer)
            advance(len(text))
        interner.wait()
        encoded = encoder.finish()
    scripts.report()
    return encoded


def choose_vocabulary(
    encoded: Encoded, config: CorpusConfig, known: Vocabulary = _NO_WORDS
) -> tuple[Longs, Vocabulary, int]:
    """The ids of the words to keep, those words, and the least count."""
    min_count = config.min_count or max(n for size, n in _MIN_COUNTS if encoded.tokens >= size)
    known_ids = encoded.ids_of(known.without_gaps().replace("\n", " "))
    is_new = encoded.counts >= min_count
    is_new[known_ids] = False
    candidates, spellings = np.flatnonzero(is_new), encoded.words.lines_where(is_new).split("\n")
    room = max(config.max_vocab - len(known), 0) if config.max_vocab else None
    order = np.argsort(-encoded.counts[candidates], kind="stable")[:room]
    old_ids = np.concatenate([known_ids, candidates[order]])
    if len(old_ids) < 2:
        raise W2vError(
            f"The vocabulary is empty: of the corpus's {encoded.tokens:,} words, fewer than two "
            f"distinct ones occur {min_count} times or more. Lower `min_count`, or add text."
        )
    counts = encoded.counts[old_ids]
    lifetime = None if known.counts is None else counts + np.pad(known.counts, (0, len(order)))
    vocabulary = Vocabulary([*known, *(spellings[k] for k in order.tolist())], lifetime)
    return old_ids, vocabulary, min_count


def renumbered(ids: Ids, new_ids: Ids) -> tuple[Ids, int]:
    size = neighbours = 0
    for at, span in spans(ids):
        size, found = renumber(ids, at, at + len(span), new_ids, size)
        neighbours += found
    return ids[:size], neighbours


class ScriptWatch:
    """Keeps `tokenizer` right for the block last seen: text that comes segmented is not cut."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._start = tokenizer
        self.tokenizer = replace(tokenizer, segment_chinese=tokenizer.kind == "words")
        self._saw_raw = self._saw_segmented = False

    def see(self, text: str) -> None:
        stride = max(_SAMPLE_LENGTH, len(text) // _SAMPLES)
        sample = "".join(text[at : at + _SAMPLE_LENGTH] for at in range(0, len(text), stride))
        is_latin = len(sample.encode()) <= (1 + _NOTICEABLE) * len(sample)  # spares the search
        if self._start.kind != "words" or is_latin or share(SPACELESS_RUN, sample) <= _NOTICEABLE:
            return
        is_kept = False
        if self._start.rules != FIRST_RULES and self._start.vocabulary is None:
            is_kept = is_segmented(sample)
            self.tokenizer = replace(self.tokenizer, presegmented=is_kept)
        self._saw_segmented |= is_kept
        self._saw_raw |= not is_kept

    def include(self, other: "ScriptWatch") -> None:
        """Take in what was seen of another piece of the corpus."""
        self._saw_segmented |= other._saw_segmented

    def tokenizer_for(self, vocabulary: Vocabulary) -> Tokenizer:
        """The one to store with the corpus's words."""
        start = self._start
        if start.kind != "words" or not unicode_pattern(SPACELESS_RUN).search("".join(vocabulary)):
            return start
        presegmented = start.presegmented or self._saw_segmented
        return replace(start, segment_chinese=True, presegmented=presegmented)

    def report(self) -> None:
        if self._saw_raw:
            note("Text without spaces between its words was segmented; queries will be too.")
        if self._saw_segmented:
            note("Text that came segmented keeps its own words.")
