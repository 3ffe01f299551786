"""Sentences with tagged entities, from CoNLL files and their kin. See docs/ner.md."""
