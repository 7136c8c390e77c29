import numpy as np
import pytest

from experiments import run_trial
from hil import Record
from tests.hil.test_compensation import BEAMS, QUIET
from tests.hil.test_worker import model
from tests.trials import sine_trial


def run(folder, *shadows):
    control = {"predictor": "velocity", "shadows": shadows, "shadow_horizons_s": [0.5]}
    return run_trial(sine_trial(bench=QUIET | {"vertical_sensors": BEAMS}, control=control), folder, fast=True)


def test_shadows_are_scored_as_worked_by_hand_and_change_no_command(tmp_path):
    alone, watched = run(tmp_path / "alone"), run(tmp_path / "watched", "none", model(tmp_path, "os._exit(1)"))
    board = {(row["predictor"], row["horizon_s"]): row for row in watched.summary["predictors"]}
    # Holding a sine for a quarter of its period errs by 2 sin(pi / 4) of its RMS.
    assert board["none", 0.5]["error_pct"] == pytest.approx(200 * np.sin(np.pi / 4), abs=0.5)
    assert board["Mine", 0.5]["rmse_m"] is None
    assert (board["none", 0.5]["answered_pct"], board["Mine", 0.5]["answered_pct"]) == pytest.approx((100, 0), abs=0.1)
    assert any(kind == "shadow" and "Mine" in text for _, kind, text in watched.overview.events)
    commands = (Record(result.folder).stream("ticks")["travel_command_m"] for result in (alone, watched))
    assert np.array_equal(*commands)

    messages = [message for message in Record(watched.folder).messages("forecast/none") if 10 < message["t_s"] < 19]
    assert [late["matured_2_m"] for late in messages[5:]] == pytest.approx(
        [early["forecast_2_m"] for early in messages[:-5]], abs=1e-5
    )
    assert "velocity (in control)" in (watched.folder / "report.html").read_text()


def test_an_unknown_shadow_is_refused_before_the_run(tmp_path):
    with pytest.raises(ValueError, match=r"control\.shadows: .*velocity"):
        run(tmp_path / "run", "velocty")
    assert not (tmp_path / "run").exists()
