"""Training networks. `train` in `trainer.py` is the way in, and each method has its own file."""
