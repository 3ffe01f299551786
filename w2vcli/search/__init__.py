"""Finding the rows of a file that are nearest in meaning to a query."""
