"""Training. training.py is the way in, loop.py runs every model, and each model has a folder."""
