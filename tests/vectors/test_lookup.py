import pytest
from sample_vectors import random_vectors

from w2vcli import api


@pytest.mark.parametrize(
    ("words", "typed", "advice"),
    [
        (["/c/de/cat", "/c/en/cats", "/c/en/cat"], "cat", "/c/en/cat, /c/de/cat?"),
        (["cat_NOUN", "cat_food_NOUN", "cat_VERB", "car"], "Cat", "cat_NOUN, cat_VERB?"),
        (["New::York_PROPN", "new_york|GPE"], "new york", "New::York_PROPN, new_york|GPE?"),
        (["cat_food", "car"], "cat", "car?"),
    ],
)
def test_an_unknown_word_is_suggested_in_the_files_own_convention(words, typed, advice):
    with pytest.raises(api.UnknownWordError) as raised:
        random_vectors(words)[typed]
    assert str(raised.value).endswith(f"Did you mean {advice}")


def test_an_emoji_is_found_with_or_without_its_variation_selector():
    vectors = random_vectors(["❤\ufe0f", "☀"])
    assert (vectors.find("❤"), vectors.find("☀\ufe0f")) == (0, 1)
