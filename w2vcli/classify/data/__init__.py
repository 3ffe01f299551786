"""Labelled data as people have it, and its division into train, dev and test."""
