"""Sequences of ids, from lines or from a table of events."""
