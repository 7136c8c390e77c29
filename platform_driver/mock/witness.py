"""What the mock saw, by which a test judges the controller from outside it. Times are the mock's own."""

import json
from typing import Any, NamedTuple

import numpy as np

from platform_driver import servo
from platform_driver.numerics import Array
from platform_driver.rig import DriveState


class ActuatorWitness(NamedTuple):
    """Figures are the worst of any leg, over all the setpoints that came while it was following."""

    state: DriveState
    position_m: Array
    enabled_s: list[float]
    told_to_stop_s: list[float]
    watchdog_s: float | None  # when its watchdog last tripped
    beyond_stroke_m: float
    largest_step_m: float  # from one setpoint to the next, the first from where the actuator stood
    largest_jump_m: float  # the same, less what full speed covers in the time between them
    peak_speed_mps: float  # these two go by arrival times, so over sockets they include the link's jitter
    peak_acceleration_mps2: float
    arrivals_s: Array  # of the newest `mock.witnessed_setpoints`
    setpoints_m: Array  # a row each


class Witness(NamedTuple):
    time_s: float
    table: ActuatorWitness
    compensator: ActuatorWitness
    peak_pose: Array  # the deck's furthest from neutral on each axis
    faults_s: list[float]  # when each fault began, in order
    writes: int  # Modbus write requests, to any device
    hurried_frames: int  # RTU frames that were ignored for coming too soon after the last
    origin_s: float = 0.0  # of a mock process's clock, on `time.perf_counter`


def testify(servos: servo.Servos, enabled_s: list[float], told_to_stop_s: list[float]) -> ActuatorWitness:
    rows, length = servos.rows, servos.queues.shape[1]
    received = int(rows[:, servo.RECEIVED].min())
    entries = servos.queues[:, np.arange(max(0, received - length), received) % length]
    tripped_s = np.fmax.reduce(rows[:, servo.TRIPPED_AT])
    beyond, step, jump, speed, acceleration = rows[:, servo.WORST_BEYOND :].max(axis=0).tolist()
    return ActuatorWitness(
        DriveState(int(servos.states.max())),
        servos.position_m.copy(),
        enabled_s,
        told_to_stop_s,
        None if np.isnan(tripped_s) else float(tripped_s),
        beyond,
        step,
        jump,
        speed,
        acceleration,
        entries[0, :, servo.ARRIVED].copy(),
        entries[:, :, servo.SETPOINT].T.copy(),
    )


def to_json(witness: Witness) -> bytes:
    return json.dumps(witness, default=lambda array: {"array": array.tolist()}).encode()


def from_json(text: bytes) -> Witness:
    time_s, table, compensator, *rest = json.loads(text, object_hook=lambda entry: np.array(entry["array"]))

    def actuator(fields: list[Any]) -> ActuatorWitness:
        return ActuatorWitness(DriveState(fields[0]), *fields[1:])

    return Witness(time_s, actuator(table), actuator(compensator), *rest)
