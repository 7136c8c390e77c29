"""The bench file. Every default is the reference bench's."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, SecretStr

from platform_driver.geometry import Geometry, Point
from platform_driver.settings import RelativePath, Settings


class Device(Settings):
    url: str | None = None  # none: the device is modelled


class Servo(Device):
    """An actuator's limits, and how it follows: a dead time, then a second-order lag."""

    speed_mps: PositiveFloat
    acceleration_mps2: PositiveFloat
    dead_time_s: NonNegativeFloat
    bandwidth_hz: PositiveFloat
    damping: PositiveFloat = 0.8
    following_error_m: PositiveFloat


class Envelope(Settings):
    """How far the pivot may go from neutral, either way."""

    surge_m: NonNegativeFloat = 0.20
    sway_m: NonNegativeFloat = 0.20
    heave_m: NonNegativeFloat = 0.22
    roll_deg: NonNegativeFloat = 20.0
    pitch_deg: NonNegativeFloat = 20.0
    yaw_deg: NonNegativeFloat = 20.0


class Table(Servo):
    geometry: Geometry = Field(default_factory=Geometry)
    envelope: Envelope = Field(default_factory=Envelope)
    park_heave_m: float = -0.18
    speed_mps: PositiveFloat = 0.6
    acceleration_mps2: PositiveFloat = 6.0
    dead_time_s: NonNegativeFloat = 0.010
    bandwidth_hz: PositiveFloat = 8.0
    following_error_m: PositiveFloat = 0.015


class Compensator(Servo):
    stroke_m: PositiveFloat = 0.25  # either way
    speed_mps: PositiveFloat = 1.0
    acceleration_mps2: PositiveFloat = 10.0
    dead_time_s: NonNegativeFloat = 0.060
    bandwidth_hz: PositiveFloat = 4.0
    following_error_m: PositiveFloat = 0.08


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


class Safety(Settings):
    deadline_s: PositiveFloat = 0.1  # from a fault to the start of the stop


class Mqtt(Settings):
    url: str | None = None  # none: an embedded broker on loopback
    username: str | None = None
    password: SecretStr | None = Field(None, exclude=True)
    ca_file: RelativePath | None = None
    telemetry_hz: float = Field(20.0, gt=0, le=200)


class Bench(Settings):
    version: Literal[1] = 1
    name: str = Field("reference", min_length=1, max_length=100)
    control_point_m: Point = (0.0, 0.0, 0.0)
    table: Table = Field(default_factory=Table)
    compensator: Compensator = Field(default_factory=Compensator)
    imu: Imu = Field(default_factory=Imu)
    laser: Laser = Field(default_factory=Laser)
    payload_laser: Laser | None = None
    vertical_sensors: tuple[Laser, ...] = ()  # four of them take the IMU's place
    safety: Safety = Field(default_factory=Safety)
    mqtt: Mqtt = Field(default_factory=Mqtt)

    @property
    def sensors(self) -> dict[str, Imu | Laser]:
        """Every sensor in use, by the name that its samples go by."""
        verticals = {f"vertical_{number}": sensor for number, sensor in enumerate(self.vertical_sensors, 1)}
        payload = {"payload_laser": self.payload_laser} if self.payload_laser else {}
        return {**(verticals or {"imu": self.imu}), "laser": self.laser, **payload}
