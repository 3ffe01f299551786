from w2vcli.text.subwords import END_OF_LINE as END_OF_LINE
from w2vcli.text.subwords import MAX_NGRAM as MAX_NGRAM
from w2vcli.text.subwords import HashedSubwords as HashedSubwords
from w2vcli.text.subwords import ngram_buckets as ngram_buckets
