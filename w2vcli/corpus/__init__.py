"""From raw text to int32 ids, in one pass."""

from w2vcli.corpus.corpus import Corpus, CorpusConfig
from w2vcli.corpus.reading import read_corpus
from w2vcli.corpus.text import Texts, corpus_files

__all__ = ["Corpus", "CorpusConfig", "Texts", "corpus_files", "read_corpus"]
