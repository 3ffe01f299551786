"""Contexts of a word, and their clusters."""
