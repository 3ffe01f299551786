"""Taggers of named entities."""
