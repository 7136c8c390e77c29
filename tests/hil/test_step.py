"""Whole runs in virtual time, judged from the record and from the model's side."""

import errno
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from hil import Control, Job, Record, Setup, State, Step, run_virtual
from hil.record.writer import RecordWriter
from hil.step import Order
from platform_driver import Bench
from platform_driver.mock import VirtualRig
from tests.trials import play, sine_program

LEGS = [f"leg_{leg}_m" for leg in range(1, 7)]


def fault(kind, device, **more):
    return {"mock": {"watchdog_s": "off", "faults": [{"kind": kind, "device": device, "at_s": 10.5, **more}]}}


def test_a_run_homes_from_the_measured_pose_and_ends_parked(tmp_path):
    result, _ = play(tmp_path)
    run = Record(tmp_path).columns()
    assert result.summary["outcome"] == "completed"
    assert [text for _, _, text in result.overview.events] == ["homing", "ready", "running", "stopping", "parked"]
    assert run["table_heave_m"][0] < -0.1
    assert run["command_heave_m"][0] == pytest.approx(run["table_heave_m"][0], abs=1e-9)
    assert run["compensator_command_m"][0] == pytest.approx(run["compensator_m"][0], abs=1e-4)
    assert run["time_s"][run["state_code"] == State.RUNNING][0] == pytest.approx(0, abs=0.0051)
    assert run["table_heave_m"][-1] == pytest.approx(-0.18, abs=1e-4)
    assert all(np.isfinite(values).all() for values in run.values())


@pytest.mark.parametrize("stop_s", [0.0, 1.2, 4.0, 10.2, 15.5], ids=["first", "homing", "ready", "running", "parking"])
def test_a_stop_eases_to_a_halt_and_holds_without_parking(tmp_path, stop_s):
    result, _ = play(tmp_path, orders={stop_s: Order.STOP})
    ticks, run = Record(tmp_path).stream("ticks"), Record(tmp_path).columns()
    assert result.summary["outcome"] == "aborted"
    assert ticks["clock_s"][-1] < stop_s + 2
    assert np.abs(np.diff(run["command_heave_m"], 2)).max() * 200**2 < 0.8  # the sine itself takes 0.5 m/s²
    assert np.ptp(run["table_heave_m"][-40:]) < 1e-5
    assert np.ptp(run["compensator_m"][-20:]) < 1e-4
    assert not ticks["follow"][-1]


@pytest.mark.parametrize(
    ("kind", "device", "words"),
    [
        ("dropped_link", "table", "lost its link"),
        ("dropped_link", "compensator", "lost its link"),
        ("dropped_link", "imu", "sent nothing new"),
        ("dropped_link", "laser", "sent nothing new"),
        ("frozen", "imu", "frozen"),
        ("frozen", "laser", "frozen"),
        ("drive_fault", "compensator", "drive fault"),
        ("emergency_stop", "table", "emergency stop"),
    ],
)
def test_a_fault_lets_go_of_both_actuators_within_the_deadline_and_latches(tmp_path, kind, device, words):
    result, _ = play(tmp_path, fault(kind, device))
    ticks = Record(tmp_path).stream("ticks")
    assert result.summary["outcome"] == "fault"
    assert words in result.summary["reason"]
    assert device in result.summary["reason"]
    assert 10.5 <= ticks["clock_s"][ticks["follow"] == 1][-1] + 0.005 <= 10.6


def test_a_stuck_leg_is_named(tmp_path):
    result, _ = play(tmp_path, fault("stuck_leg", "table", leg=3))
    assert "following error: leg 3" in result.summary["reason"]


def test_an_imu_that_is_not_mounted_as_stated_trips_before_the_motion(tmp_path):
    result, _ = play(tmp_path, {"mock": {"imu": {"mounting_deg": [180, 0, 0]}}})
    assert "mounting_deg" in result.summary["reason"]
    assert Record(tmp_path).columns("time_s")["time_s"][-1] < 0


def test_a_noise_free_imu_at_rest_is_not_called_frozen(tmp_path):
    assert play(tmp_path, {"imu": {"noise": "none"}, "laser": {"noise_m": 0}})[0].summary["outcome"] == "completed"


def test_a_stalled_controller_faults_without_making_up_the_lost_motion():
    rig, step = VirtualRig(Bench(), 1), Step(Setup(control=Control()), sine_program())
    for tick in range(2100):
        rig.write(before := step(rig.read(tick / 200)))
    after = step(rig.read(2099 / 200 + 0.3))
    assert step.state is State.FAULT
    assert np.abs(after.legs - before.legs).max() < 0.6 / 200


def test_a_disk_that_fills_up_stops_the_bench_and_leaves_a_whole_record(tmp_path, monkeypatch):
    free = iter([10**9] * 3)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free, 1000)))
    result, _ = play(tmp_path)
    assert result.summary["reason"] == "the record cannot be written"
    assert Record(tmp_path).score().summary()["ticks"] == result.summary["ticks"]


def test_a_failed_write_stops_the_bench(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(RecordWriter, "add", fail)
    assert play(tmp_path)[0].summary["outcome"] == "fault"


def test_the_laser_and_the_table_never_reach_the_command(tmp_path):
    play(tmp_path / "true")
    play(tmp_path / "wrong", {"mock": {"laser": {"noise_m": 0.002, "delay_s": 0.03}}})
    true, wrong = (Record(tmp_path / name).columns() for name in ("true", "wrong"))
    assert np.abs(true["laser_heave_m"] - wrong["laser_heave_m"]).max() > 0.003
    assert np.abs(true["compensator_command_m"][true["time_s"] > 0]).max() > 0.001
    assert np.array_equal(true["compensator_command_m"], wrong["compensator_command_m"])


def test_a_run_in_place_neither_homes_nor_parks(tmp_path):
    job = Job(Setup(in_place=True), sine_program(heave_m=0.01, roll_rad=0), tmp_path)
    assert run_virtual(job, VirtualRig(Bench(), 1)).summary["outcome"] == "completed"
    heave_m = Record(tmp_path).columns("table_heave_m")["table_heave_m"]
    assert np.abs(heave_m - heave_m[0]).max() == pytest.approx(0.01, rel=0.01)
    assert heave_m[-1] == pytest.approx(heave_m[0], abs=1e-6)
