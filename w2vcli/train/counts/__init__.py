"""Models of co-occurrence counts: GloVe and LSA."""
