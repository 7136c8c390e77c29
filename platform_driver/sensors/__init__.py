"""IMUs, marine units and lasers: their settings, wire formats and drivers."""

from platform_driver.sensors.settings import AxisNoise, Imu, ImuNoise, Laser, Sensor

__all__ = ["AxisNoise", "Imu", "ImuNoise", "Laser", "Sensor"]
