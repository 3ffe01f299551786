"""The inverted index that search and topics share."""
