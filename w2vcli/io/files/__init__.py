"""From paths to text: folders, archives, compression and encodings."""
