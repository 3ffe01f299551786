"""JSON records with keys that the first ones lack."""

from pathlib import Path

import pytest
from table_forms import json_lines

from w2vcli.errors import W2vError
from w2vcli.io.options import ReadOptions
from w2vcli.io.texts import open_texts

TEXT = "the soup of the day was fine " * 10


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr("w2vcli.io.opening.SAMPLE_BYTES", 10_000)


def read(first, late, **options):
    Path("data").write_bytes(json_lines([first] * 40 + [late]))
    return [t for batch in open_texts("data", ReadOptions(**options)).batches(999) for t in batch]


@pytest.mark.parametrize(
    ("first", "late", "key"),
    [
        ({"text": TEXT}, {"story": TEXT}, "story"),
        ({"title": TEXT}, {"title": TEXT, "body": TEXT}, "body"),
        ({"post": {"text": TEXT}}, {"post": {"story": TEXT}}, "post.story"),
    ],
)
def test_text_under_a_late_key_stops_the_reading(first, late, key):
    with pytest.raises(W2vError, match=f"record 41 has text under {key}"):
        read(first, late)


def test_other_late_keys_and_a_chosen_column_do_not():
    assert read({"text": TEXT}, {"text": "a b", "quoted": {"text": TEXT}})[-1] == "a b"
    assert read({"text": TEXT}, {"deleted": "2020-01-01"})[-1] == ""
    assert read({"text": TEXT}, {"body": TEXT}, text_column="text")[-1] == ""
