"""The preset for sequences of ids."""
