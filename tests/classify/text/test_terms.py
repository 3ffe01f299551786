"""The terms of the deep classifier, which its file holds only as hashes."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from w2vcli import api
from w2vcli.classify.text.heads import TextTerms
from w2vcli.text.terms import term_hash, term_hashes
from w2vcli.vectors.embedding import Words

texts = st.lists(st.lists(st.sampled_from(["a", "A", "b", "c", "!", "d?"])).map(" ".join))


def naive_terms(text, longest):
    words = text.lower().split()
    runs = (words[at : at + size] for size in range(1, longest + 1) for at in range(len(words)))
    return {" ".join(run) for run in runs} | set(text) & set("!?")


def test_terms_are_words_marks_and_runs():
    found = TextTerms(["Not bad :-)", "good"], Words.of([["Not", "bad"], ["good"]]))
    expected = term_hashes(["not", "bad", "good", ":-)", "not bad"]).tolist()
    assert list(found.common(2, 2, 1, 10)) == sorted(expected)
    assert term_hash("not bad") == 0xD1A114C451FC4D77  # saved files depend on it


@settings(max_examples=60)
@given(texts, texts, st.integers(1, 4), st.integers(1, 2), st.integers(0, 30))
def test_the_fast_search_finds_what_the_strings_give(train, new, longest, least, most):
    uses = [term for text in train for term in naive_terms(text, longest)]
    found = TextTerms(train + new, Words.of([text.split() for text in train + new]))
    rows = found.common(len(train), longest, least, most)
    counts = Counter(map(term_hash, uses))
    left_out = [count for term, count in counts.items() if term not in rows]
    assert len(rows) <= most and all(counts[term] > max([least - 1, *left_out]) for term in rows)
    bags = TextTerms(new, Words.of([text.split() for text in new])).bags(rows)
    for text, own in zip(new, np.split(bags.rows, bags.starts[1:]), strict=False):
        hashes = map(term_hash, naive_terms(text, longest))
        assert own.tolist() == sorted(rows[term] for term in hashes if term in rows)


@pytest.mark.parametrize("kind", ["linear", "deep"])
def test_a_file_holds_no_piece_of_a_training_text(review_rows, planted, kind):
    texts, labels = zip(*review_rows, strict=True)
    texts = [f"{text} patient rumpelstiltskin" for text in texts]
    options = {"classifier": kind, "fine_tune": "always", "output": "m.w2v"}
    model = api.train_classifier(texts=texts, labels=labels, vectors=planted, **options)
    if kind == "deep":
        assert term_hash("patient rumpelstiltskin") in model.pooled.heads[0].tuning.terms
    assert b"rumpel" not in Path("m.w2v").read_bytes()
