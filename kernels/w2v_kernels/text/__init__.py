"""From bytes to word ids."""
