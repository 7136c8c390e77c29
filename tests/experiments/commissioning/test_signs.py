"""Signs in physical words, from a unit mounted upside down and sideways to the telemetry's payload."""

import numpy as np

from experiments import run_trial
from hil import Record


def test_starboard_heel_and_a_raised_bow_and_deck_are_published_as_positive(tmp_path):
    rows = "".join(
        f"{at / 10},{0.02 * size},{3 * size},{2 * size}\n" for at, size in enumerate(np.sin(np.arange(61) / 5))
    )
    (tmp_path / "motion.csv").write_text("time_s,heave_m,roll_deg,pitch_deg\n" + rows)
    bench = {"imu": {"mounting_deg": [180, 0, 90]}}
    trial = {"rate_hz": 50, "settle_s": 0, "motion": {"file": str(tmp_path / "motion.csv"), "scale": 1}, "bench": bench}
    assert run_trial(trial, tmp_path / "run", fast=True, report=False).summary["outcome"] == "completed"
    messages = list(Record(tmp_path / "run").messages("telemetry"))
    for time_s, sign in ((np.pi * 3 / 4, -1), (np.pi * 5 / 4, 1)):
        message = min(messages, key=lambda each: abs(each["t_s"] - time_s))
        assert sign * message["estimated_roll_deg"] > 2
        assert sign * message["estimated_pitch_deg"] > 1.3
        assert sign * message["laser_heave_m"] > 0.013
