"""Membrane helices, their topology, and signal peptides. docs/guides/membrane.md is the guide.

Names load on first use, so that the command line can read `settings` without loading Numba.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
