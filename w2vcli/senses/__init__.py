"""Word senses: finding them in a corpus, and telling them apart in new text."""
