"""Skip-gram, CBOW and the default recipe."""
