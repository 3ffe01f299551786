"""Skip-gram and CBOW: windows, losses and updates."""
