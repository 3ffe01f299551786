from collections import Counter

import pytest

from w2vcli.classify.settings import ClassifierSettings
from w2vcli.classify.splitting import given_split, split_dataset
from w2vcli.errors import W2vError
from w2vcli.io.labelled.examples import Collector, Dataset, Example, labels_of, texts_of
from w2vcli.io.labelled.labels import in_order, two_sides


def spelled(text):
    """Texts that differ only in their numbers are near-copies."""
    return text.translate(str.maketrans("0123456789", "ghijklmnop"))


def collected(examples):
    found, collector = list(examples), Collector()
    collector.add(texts_of(found), labels_of(found))
    return collector.finish()


def rows(**sizes):
    return collected(
        Example(spelled(f"{k} row {n}"), k) for k, size in sizes.items() for n in range(size)
    )


def test_the_split_is_stratified_seeded_and_whole():
    data = Dataset(rows(a=200, b=30, c=3))
    split = split_dataset(data, seed=1)
    for part in (split.dev, split.test):
        assert Counter(labels_of(part)) == {"a": 20, "b": 3, "c": 1}
    assert sorted(split.train + split.dev + split.test) == sorted(data.train)
    again, other = (list(split_dataset(data, seed).test) for seed in (1, 2))
    assert list(split.test) == again != other


def test_copies_of_a_text_stay_together():
    split = split_dataset(Dataset(collected([*rows(a=30, b=30)] * 3)), seed=1)
    assert set(texts_of(split.train)).isdisjoint(texts_of(split.dev + split.test))


def test_given_parts_are_kept():
    split = split_dataset(Dataset(rows(a=10, b=10), test=rows(a=1, z=1)), seed=1)
    assert (list(split.test), len(split.dev)) == (list(rows(a=1, z=1)), 2)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (Dataset(rows(a=9)), r"one class only \(a\)"),
        (Dataset(rows(a=9, b=2)), r"Too few rows to split in class b \(2\)"),
        (Dataset(rows(a=9, b=9), test=rows(x=1)), "none of the training labels"),
        (Dataset(rows(**{f"c{n}": 1 for n in range(1001)})), "1001 different labels"),
    ],
)
def test_data_that_cannot_be_learned(data, message):
    with pytest.raises(W2vError, match=message):
        split_dataset(data, seed=1)


@pytest.mark.parametrize(
    "scale",
    [
        ["0", "1", "2", "3", "4"],
        ["2", "4", "6", "8", "10"],
        ["Very negative", "negative", "neutral", "positive", "very_positive"],
    ],
)
def test_a_scale_has_an_order_and_two_sides(scale):
    assert in_order(reversed(scale)) == scale
    sides = two_sides(Dataset(collected(Example("text", label) for label in scale)))
    assert [sides[label] for label in scale] == ["negative"] * 2 + [None] + ["positive"] * 2


def test_a_stray_value_does_not_move_the_middle():
    with pytest.raises(W2vError, match=r"rare label 0 \(1 rows\)"):
        two_sides(Dataset(rows(**dict.fromkeys("12345", 40), **{"0": 1})))


def test_topics_have_no_sides():
    with pytest.raises(W2vError, match="needs labels on a scale"):
        two_sides(Dataset(rows(sport=1, art=1, law=1)))


@pytest.mark.parametrize("form", ["{}!", "{} ...", "RT @name: {}"])
def test_near_copies_stay_together_even_beside_a_class_of_one_text(form):
    first = [*rows(a=50, b=50), *[Example("again", "c")] * 5]
    copies = [example._replace(text=form.format(example.text)) for example in first]
    split = split_dataset(Dataset(collected(first + copies)), seed=1)
    for part in (split.dev, split.test):
        texts = [example.text for example in part if example.label != "c"]
        assert texts[10:] == list(map(form.format, texts[:10]))


def test_rare_classes_among_many_stay_in_training():
    split = split_dataset(Dataset(rows(rare=1, **{f"c{n}": 3 for n in range(2000)})), seed=1)
    assert (len(split.labels), len(split.test)) == (2001, 2000)


def test_folds_share_out_each_class_and_keep_copies_together():
    split = given_split(Dataset(collected([*rows(a=20, b=10)] * 2)))
    folds = split.folds(ClassifierSettings(folds=5, seed=1))
    assert sorted(row for fold in folds for row in fold) == list(range(60))
    for part in map(split.train.take, folds):
        assert part.class_sizes == {"a": 8, "b": 4} and len(set(texts_of(part))) == 6
