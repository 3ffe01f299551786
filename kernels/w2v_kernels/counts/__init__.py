"""Co-occurrence counts, and GloVe's update."""
