"""Fast, verified hidden Markov models for biology, as a pomegranate plugin.

Names load on first use, so that importing this package loads neither torch nor Numba.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
