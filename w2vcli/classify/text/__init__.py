"""Classifiers of whole texts."""
