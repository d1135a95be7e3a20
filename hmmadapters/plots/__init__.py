"""Pictures. Each function returns a Matplotlib figure, which has `savefig` and shows itself in a notebook.

Names load on first use, since Matplotlib is slow to import.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
