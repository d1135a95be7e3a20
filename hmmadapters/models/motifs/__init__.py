"""DNA motifs: weight matrices and inhomogeneous Markov models. docs/guides/motifs.md is the guide.

Names load on first use, so that a scan starts without the builder or Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
