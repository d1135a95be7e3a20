"""Ready-made models, one package for each domain. Each loads on first use."""

from pkgutil import iter_modules

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, [each.name for each in iter_modules(__path__) if each.ispkg]
)
