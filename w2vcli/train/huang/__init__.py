"""Huang's model of local and global context."""
