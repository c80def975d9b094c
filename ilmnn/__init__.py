"""Large margin nearest neighbour metric learning, plain and invariant, for scikit-learn."""

import lazy_loader

# The names in __init__.pyi load on first use, since numba and scikit-learn are slow to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
