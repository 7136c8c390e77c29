from .bench import Bench, load_bench
from .geometry import Geometry
from .live import connect
from .rig import Commands, DeviceError, DriveState, Feedback, Readings, Rig

__all__ = [
    "Bench",
    "Commands",
    "DeviceError",
    "DriveState",
    "Feedback",
    "Geometry",
    "Readings",
    "Rig",
    "connect",
    "load_bench",
]
