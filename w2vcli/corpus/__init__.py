"""From raw text to int32 ids, in one pass. The way in is `reading.read_corpus`."""
