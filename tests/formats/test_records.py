"""A record of each released format, as that release wrote it. These files are never written again."""

from pathlib import Path

import numpy as np
import pytest

from hil import Record


def test_format_1_opens_whole():
    """Eight seconds of a 0.05 m sine with a period of 4 s, at 25 Hz."""
    record = Record(Path(__file__).with_name("record_1.mcap"))
    run, summary = record.columns(), record.score().summary()
    stored = next(record.messages("result"))
    assert (record.header.setup.rate_hz, record.header.setup.control.predictor) == (25, "velocity")
    assert np.abs(run["laser_heave_m"][(run["time_s"] > 2) & (run["time_s"] < 6)]).max() == pytest.approx(
        0.05, abs=0.001
    )
    assert summary["outcome"] == "completed"
    for key in ("ticks", "heave_rms_m", "residual_rms_m", "residual_peak_m"):
        assert summary[key] == pytest.approx(stored[key])
