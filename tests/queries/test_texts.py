"""`api.embed`, on a list and on a file."""

from pathlib import Path

import numpy as np
import pytest
from sample_vectors import ROYALS, save, vectors_of

from w2vcli import api


def test_a_list_a_file_and_a_saved_array_have_the_same_rows():
    path, texts = save(vectors_of(ROYALS)), ["King, queen!", "", "man"]
    Path("texts.txt").write_text("\n".join(texts))
    saved = api.embed(path, "texts.txt", output="rows.npy")
    assert (saved.rows, saved.dim) == (3, 3)
    for rows in api.embed(path, iter(texts)), api.embed(path, "texts.txt"), np.load(saved.path):
        assert rows.tolist() == [[0.5, 1, 0.5], [0, 0, 0], [1, 0, 0]]
    assert api.embed(path, []).shape == (0, 3)


def test_anything_but_texts_is_refused():
    with pytest.raises(api.UsageError, match="`texts`"):
        api.embed(vectors_of(ROYALS), ["king", None])
