"""The public calls that put vectors to work. Each takes `Vectors` or the path of a file."""
