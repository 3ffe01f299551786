"""Predicting with the supervised models that the `fasttext` program saves."""
