"""Vector and model files."""
