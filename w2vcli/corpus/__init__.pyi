from .config import CorpusConfig as CorpusConfig
from .corpus import Corpus as Corpus
from .files import corpus_files as corpus_files
from .reading import read_corpus as read_corpus
from .text import Texts as Texts
