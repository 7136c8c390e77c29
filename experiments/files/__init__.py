"""Reading motion and IMU files as users have them, repairing them, and writing clean ones."""

import lazy_loader

# The public names are in __init__.pyi. A trial on a generated sea needs `ReadOptions` and should not wait for polars.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
