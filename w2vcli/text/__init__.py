"""Every rule about what a word is: the tokenizer, subwords and the vocabulary."""
