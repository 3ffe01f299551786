"""Finite differences of each loss's formula, against what the code that trains really does."""
