"""Othello: the rules, file formats and reinforcement-learning environments."""

import lazy_loader

# The exports are listed in __init__.pyi and load on first use, which keeps numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
