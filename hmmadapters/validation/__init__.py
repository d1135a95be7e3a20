"""Judge someone else's results, and say what went wrong. Nothing here loads torch.

Names load on first use: alignment models need Numba, which judging an ordinary one does without.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
