"""The sensors' part of the bench file. Every default is the reference bench's."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat

from platform_driver.device import Device
from platform_driver.geometry import Point
from platform_driver.settings import Settings


class Sensor(Device):
    rate_hz: PositiveFloat
    delay_s: NonNegativeFloat
    position_m: Point  # forward, starboard and down from the deck's centre


class AxisNoise(Settings):
    """One sensor axis, in SI units."""

    white: NonNegativeFloat = 0.0
    flicker: NonNegativeFloat = 0.0
    markov: NonNegativeFloat = 0.0
    walk: NonNegativeFloat = 0.0
    bias: NonNegativeFloat = 0.0
    scale_error: NonNegativeFloat = 0.0


class ImuNoise(Settings):
    accelerometer: AxisNoise
    gyro: AxisNoise


class Imu(Sensor):
    rate_hz: PositiveFloat = 200.0
    delay_s: NonNegativeFloat = 0.010
    position_m: Point = (0.12, 0.09, 0.0)
    mounting_deg: Point = (0.0, 0.0, 0.0)  # roll, pitch and yaw of the unit on the deck
    noise: Literal["industrial", "consumer", "none"] | ImuNoise = "industrial"

    @property
    def kind(self) -> str:
        """Its key in `SAMPLE_COLUMNS`."""
        return "imu"


class Laser(Sensor):
    """A vertical beam from the floor that meets the neutral deck at `position_m`."""

    rate_hz: PositiveFloat = 500.0
    delay_s: NonNegativeFloat = 0.002
    position_m: Point = (0.0, 0.0, 0.0)
    noise_m: NonNegativeFloat = 1e-4
    neutral_m: float | None = None  # its reading at neutral; by default, taken at rest before each trial

    @property
    def kind(self) -> str:
        return "distance"
