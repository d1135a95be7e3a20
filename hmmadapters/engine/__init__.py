"""The recursions over plain arrays. Nothing here knows biology, model classes or file formats.

Names load on first use, so that a domain with kernels of its own starts without those of the chain.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
