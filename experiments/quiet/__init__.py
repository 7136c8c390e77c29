"""Quiet windows on a record. The package is imported lazily, as a run's report needs only its tables."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
