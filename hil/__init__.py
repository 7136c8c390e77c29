"""The closed loop: step, gate, clock, record and telemetry."""

import lazy_loader

# The public names are in __init__.pyi. They load on first use, so each process imports only what it runs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
