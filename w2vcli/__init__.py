"""Word vectors from raw text: train them, query them, and see how good they are."""
