"""The feed-forward network that the deep classifier and the tagger share."""
