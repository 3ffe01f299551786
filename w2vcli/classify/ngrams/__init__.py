"""The default classifier: a linear model over hashed words, character n-grams and word n-grams."""
