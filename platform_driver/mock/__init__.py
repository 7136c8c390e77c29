"""The bench without hardware: one physical model, in virtual time or behind real sockets."""

from platform_driver.mock.process import MockProcess, clear_bench_file
from platform_driver.mock.virtual import VirtualRig
from platform_driver.mock.witness import ActuatorWitness, Witness
from platform_driver.truths import Fault

__all__ = ["ActuatorWitness", "Fault", "MockProcess", "VirtualRig", "Witness", "clear_bench_file"]
