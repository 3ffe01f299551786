"""Texts as numbered words."""

import numpy as np
import pytest

from w2vcli.text.tokenizer import FIRST_RULES, ITEMS, Tokenizer
from w2vcli.text.vocabulary import Vocabulary
from w2vcli.vectors.embedding import Words
from w2vcli.vectors.pooling import bag_sums
from w2vcli.vectors.vectors import Vectors

PIECES = [
    *["new", "york", "New", "e-mail", "don't", "#tag", "U.S.", "...", "a_b", "ΟΔΟΣ", "ﬁn½"],
    *[
        "中华人民共和国",
        "😀",
        "\ud800",
        "\x1b[31m",
        " ",
        " ",
        " ",
        "\n",
        "\t",
        "\xa0",
        "\x1c",
        "\0",
    ],
]
FOREIGN = Vectors(Vocabulary(["e-mail", "U.S.", "人民"]), np.eye(3, dtype=np.float32))


@pytest.mark.parametrize(
    "tokenizer",
    [
        Tokenizer(segment_chinese=True),
        Tokenizer(rules=FIRST_RULES, keep_case=True),
        Tokenizer(phrases=(frozenset({"new york"}),)),
        ITEMS,
        FOREIGN.text_tokenizer,
    ],
)
def test_cutting_distinct_chunks_gives_each_text_its_own_words(tokenizer, monkeypatch):
    monkeypatch.setattr("w2vcli.vectors.embedding._FEW_TEXTS", 1)
    monkeypatch.setattr("w2vcli.vectors.embedding._BLOCK", 400)
    random = np.random.default_rng(0)
    draws = [random.integers(len(PIECES), size=random.integers(6)) for _ in range(1000)]
    texts = ["new york", *("".join(PIECES[at] for at in draw) for draw in draws)]
    words = Words.cut(texts, tokenizer)
    found = np.split(np.array(words.distinct, object)[words.bags.rows], words.bags.starts[1:-1])
    expected = [tokenizer.tokenize(text.replace("\ud800", "?")) for text in texts]
    assert [list(own) for own in found] == expected
    assert len(Words.cut([], tokenizer).bags) == 0


@pytest.mark.parametrize("bags", [5, 500])  # by NumPy, and by the kernel
@pytest.mark.parametrize("dim", [1, 3, 37, 100])
def test_bag_sums_of_any_size(bags, dim):
    random = np.random.default_rng(0)
    table, sizes = random.random((9, dim), np.float32), np.resize([3, 0, 150, 1, 0], bags)
    rows, starts = random.integers(9, size=sizes.sum(), dtype=np.int32), np.cumsum([0, *sizes])
    expected = [part.sum(axis=0) for part in np.split(table[rows].astype(float), starts[1:-1])]
    np.testing.assert_allclose(bag_sums(table, starts, rows), expected, rtol=1e-5)
    weights = np.arange(9, dtype=np.float32)
    totals = [[part.sum() or 1] for part in np.split(weights[rows], starts[1:-1])]
    means = bag_sums(table, starts, rows, weights)
    np.testing.assert_allclose(means, np.divide(expected, totals), rtol=1e-5)
