"""The bench: its description, its drivers and the mock that stands in for it."""

from platform_driver.bench import Bench, load_bench
from platform_driver.geometry import Geometry
from platform_driver.live import connect
from platform_driver.rig import Commands, DeviceError, DriveState, Feedback, Readings, Rig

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
