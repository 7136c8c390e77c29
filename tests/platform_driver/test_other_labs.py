"""Whole trials on labs that are nothing like the reference bench, set up by a bench file alone."""

import numpy as np
import pytest

import hil
from experiments import run_trial
from platform_driver import load_bench
from platform_driver.mock import MockProcess
from tests.platform_driver.labs import EXAMPLES

SEA = {"vessel": "supply", "sea": "jonswap", "hs_m": 2.5, "tp_s": 9.0, "heading_deg": 135, "scale": 20}


def test_a_plc_in_leg_mode_with_a_serial_imu_and_an_rtu_laser(tmp_path):
    patience = {"safety": {"deadline_s": 2}, "mock": {"watchdog_s": 3}}
    with MockProcess(load_bench(EXAMPLES / "plc_table.toml", patience)) as mock:
        mock.write_bench(tmp_path / "lab.toml")
        trial = {"duration_s": 16, "settle_s": 8, "rate_hz": 100, "motion": SEA}
        summary = run_trial(trial, tmp_path / "run", bench=tmp_path / "lab.toml", report=False).summary
        witness = mock.witness()
    assert summary["outcome"] == "completed"
    # A wrong sign, scale or word order would leave the heave whole. Medians overlook a loaded machine's stalls.
    columns = hil.Record(tmp_path / "run").columns("time_s", "laser_heave_m", "residual_m")
    scored = (columns["time_s"] > summary["scored_from_s"]) & (columns["time_s"] < summary["scored_to_s"])
    heave_m, residual_m = (np.nanmedian(abs(columns[name][scored])) for name in ("laser_heave_m", "residual_m"))
    assert residual_m < heave_m / 2
    assert mock.ready().table.geometry.poses(witness.table.position_m)[2] == pytest.approx(-0.15, abs=1e-4)
    assert witness.hurried_frames == 0
