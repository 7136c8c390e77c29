"""Feeds a record's readings through the step again."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hil.record.blocks import POSE_COMMAND, TICK
from hil.record.reader import Record
from hil.scribe_process import Result
from hil.session import Job, run_virtual
from hil.setup import Control
from hil.step import Order, Step
from hil.worker import Workers
from platform_driver.bench import Mqtt
from platform_driver.mock import VirtualRig
from platform_driver.rig import Commands, Readings


class Agreement(NamedTuple):
    ticks: int
    travel_m: float  # the largest difference from the recorded commands
    pose: float  # in metres or radians


def replay(record: Record) -> Agreement:
    """Results that came too late in the run are withheld here too."""
    setup, count, travel_m, pose = record.header.setup, 0, 0.0, 0.0
    with Workers(setup, live=False) as workers:
        step = Step(setup, record.program)
        workers.serve(step.chain)
        for block in record.blocks():
            workers.lost.clear()
            workers.lost.update((int(model), int(request)) for model, request in block.rows["lost"])
            commands = [step(*inputs) for inputs in block.inputs(list(setup.bench.sensors))]
            ticks, count = block.rows["ticks"], count + len(commands)
            travel_m = max(
                travel_m, np.abs(ticks[:, TICK["travel_command_m"]] - [one.travel_m for one in commands]).max()
            )
            pose = max(pose, np.abs(ticks[:, POSE_COMMAND] - [one.pose for one in commands]).max())
            step.events.clear()
    return Agreement(count, float(travel_m), float(pose))


class _RecordedRig:
    """The recorded table and sensors, under a modelled compensator that answers the new commands."""

    def __init__(self, record: Record) -> None:
        setup = record.header.setup
        faultless = setup.bench.mock.model_copy(update={"faults": (), "watchdog_s": "off"})
        self._record, self._model = record, VirtualRig(setup.bench.model_copy(update={"mock": faultless}))
        self._sensors = list(setup.bench.sensors)
        self.parts = {name: kind for name, kind in record.header.parts.items() if name != "payload_laser"}
        self.parts["compensator"] = "modelled"

    def ticks(self) -> Iterator[tuple[float, Order]]:
        first_s = None
        for block in self._record.blocks():
            first_s = block.rows["ticks"][0, 0] if first_s is None else first_s
            for readings, order in block.from_zero(first_s).inputs(self._sensors):
                self._readings = readings
                yield readings.time_s, order

    def read(self, time_s: float) -> Readings:
        recorded, modelled = self._readings, self._model.read(time_s).compensator
        samples = {name: rows for name, rows in recorded.samples.items() if name in self.parts}
        return Readings(time_s, recorded.table, modelled._replace(state=recorded.compensator.state), samples)

    def write(self, commands: Commands) -> None:
        self._model.write(commands)


def what_if(record: Record, control: Control, folder: Path) -> Result:
    """A new run: the recorded deck, compensated by another estimator or predictor."""
    header, rig = record.header, _RecordedRig(record)
    bench = header.setup.bench.model_copy(update={"mqtt": Mqtt(), "payload_laser": None})
    setup = header.setup.model_copy(update={"bench": bench, "control": control})
    notes = [*header.about.get("notes", []), f"Replayed from run {header.run_id}, with a modelled compensator."]
    job = Job(setup, record.program, folder, header.settle_s, header.about | {"notes": notes})
    return run_virtual(job, rig, rig.ticks())
