from w2vcli.vectors.vectors import find_term as find_term
