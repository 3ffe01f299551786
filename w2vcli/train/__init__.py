"""Training: one loop, and a config and a trainer for each model."""
