"""Looking at a bench without writing to it."""

from platform_driver.commissioning.bench_check import inspect_bench
from platform_driver.commissioning.drive_check import read_positions
from platform_driver.commissioning.report import DeviceReport

__all__ = ["DeviceReport", "inspect_bench", "read_positions"]
