"""The hashed features, against sets of strings. Buckets must match those strings one to one."""

from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from w2v_kernels.classify import features
from w2vcli.classify.ngrams.features import (
    known_rows,
    ngram_bags,
    row_index,
    separate,
    word_bags,
    word_features,
)
from w2vcli.corpus.encoder import WordTable
from w2vcli.vectors.embedding import Bags

texts_of_letters = st.lists(st.lists(st.sampled_from("abcde"), max_size=9), min_size=1, max_size=6)


def lists(bags):
    return [part.tolist() for part in np.split(bags.rows, bags.starts[1:-1])]


def naive_hash(values):
    state = 0
    for value in values:
        state = (state + value + 1) * 0x2545F4914F6CDD1D % 2**64
        state ^= state >> 29
    return state


def naive_bucket(kind, state):
    return kind << 22 | (state * 0x2545F4914F6CDD1D % 2**64 >> 40) % 2**22


@given(st.lists(st.text("abéñд", min_size=1, max_size=8), min_size=1, max_size=5, unique=True))
def test_a_word_has_its_own_bucket_and_those_of_its_character_ngrams(words):
    table = WordTable(separate)
    table.encode(words)
    for word, found in zip(words, lists(word_features(table.words.lines_from(0))[1]), strict=True):
        marked = f"\n{word}\n"
        spans = [(at, at + n) for at in range(len(marked)) for n in range(2, 6)]
        grams = [marked[a:b] for a, b in spans if b <= len(marked) and b - a < len(marked)]
        assert found == [naive_bucket(features.WORD, naive_hash(word.encode()))] + [
            naive_bucket(features.CHARACTERS, naive_hash(gram.encode())) for gram in grams
        ]


def test_only_the_start_of_a_long_word_gives_ngrams():
    table = WordTable(separate)
    table.encode(["é" * 5000, "x" + "é" * 5000])
    assert word_features(table.words.lines_from(0))[1].sizes.max() <= 4 * features.LONGEST_WORD


@given(texts_of_letters, st.integers(1, 4))
def test_a_text_has_each_of_its_words_runs_and_near_pairs_once(texts, longest):
    table = WordTable(separate)
    ids = table.encode([" ".join(text) for text in texts])
    words, ngrams = (
        word_bags(ids, len(table)),
        ngram_bags(ids, word_features(table.words.lines_from(0))[0], longest),
    )
    spellings = table.words.lines_from(0).split()
    for text, own_words, own_ngrams in zip(texts, lists(words), lists(ngrams), strict=True):
        assert [spellings[word] for word in own_words] == list(dict.fromkeys(text))
        hashes = [naive_hash(word.encode()) for word in text]
        line = [features.BOUNDARY, *hashes, features.BOUNDARY] if text else []
        runs = (line[at : at + n] for n in range(2, longest + 1) for at in range(len(line) - n + 1))
        expected = {naive_bucket(features.RUN, naive_hash(run[::-1])) for run in runs}
        for (at, one), (to, other) in combinations(enumerate(hashes), 2):
            if longest > 1 and to - at <= 3:
                expected.add(naive_bucket(features.PAIR, one + other))
        assert sorted(own_ngrams) == sorted(expected)


def test_buckets_are_counted_up_to_a_limit():
    bags, counts = Bags.of([[3, 1, 3], [], [2], [1, 0]]), np.uint16([0, 0, 0, 0, 65_535])
    rows = np.append(bags.rows, np.int32(4))
    features.count_buckets(np.array([0, len(rows)]), rows, np.ones(1, int), counts)
    assert counts.tolist() == [1, 2, 1, 2, 65_535]
    features.count_buckets(bags.starts, bags.rows, np.array([40_000, 9, 0, 5]), counts)
    assert counts.tolist() == [6, 40_007, 1, 65_535, 65_535]


@given(st.sets(st.integers(0, 99)), st.lists(st.lists(st.integers(0, 99)), min_size=1))
def test_buckets_become_rows_or_are_left_out(known, bags):
    rows = {bucket: row for row, bucket in enumerate(sorted(known), 1)}
    found = known_rows(Bags.of(bags), row_index(np.int32(sorted(known))))
    assert lists(found) == [[rows[bucket] for bucket in bag if bucket in rows] for bag in bags]
