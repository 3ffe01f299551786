"""Scoring vectors on analogy questions and on word pairs that people rated, with intervals."""
