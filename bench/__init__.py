"""Which representation and which distance find the right face best, by how much, at what cost?

The names in __init__.pyi are the whole public interface; the modules behind them may change.
"""

import lazy_loader

# They load on first use, so that `--help` does not wait for the numerical libraries.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
