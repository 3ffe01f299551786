"""Vectors and models, the lookup of a word, queries, and vectors for texts."""
