"""Pair HMMs: global, semi-global and local alignment of two sequences, with probabilities.

Names load on first use, so that a command starts without what only training needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
