"""Tables of every format: their rows, their header, their text columns, and writing them back."""
