"""Bytes to records and back: opening, tables and atomic writes. It knows nothing of vectors."""
