"""The ranking loss of Huang's model."""
