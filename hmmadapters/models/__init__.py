"""Ready-made models, one package for each domain. Each loads on first use."""

from pkgutil import iter_modules

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, [package.name for package in iter_modules(__path__)])
