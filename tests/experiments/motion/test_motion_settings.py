import numpy as np
import pytest

from experiments.motion import MotionSettings
from platform_driver.settings import validate


def test_sines_move_each_axis_that_they_name(motion):
    sines = motion(sea="Sines", sines=[{"heave_m": 0.1, "period_s": 2}, {"Yaw_deg": 3, "period_s": 5, "phase_deg": 90}])
    columns = sines.columns(10)
    assert list(columns) == ["time_s", "heave_m", "yaw_deg"]
    assert columns["time_s"][-1] == 10
    assert columns["heave_m"] == pytest.approx(0.1 * np.sin(np.pi * columns["time_s"]))
    assert columns["yaw_deg"] == pytest.approx(3 * np.cos(0.4 * np.pi * columns["time_s"]))


def test_a_sweep_halves_its_period_at_a_steady_rate_and_ends(motion):
    sweep = motion(sea="sweep", sweep={"heave_m": 1, "from_period_s": 4, "to_period_s": 1, "over_s": 400})
    time_s, heave = sweep.columns(1000).values()
    rising = np.flatnonzero((heave[:-1] < 0) & (heave[1:] >= 0))
    crossings = time_s[rising] - heave[rising] * time_s[1] / np.diff(heave)[rising]
    assert time_s[-1] == sweep.duration_s == 400
    assert np.diff(crossings) == pytest.approx(4 * 0.5 ** (crossings[1:] / 200), rel=0.01)


def test_a_voyage_is_written_but_not_played(motion):
    voyage = motion(manoeuvre={})
    assert len(voyage.columns(30)["latitude_deg"]) == 31
    with pytest.raises(ValueError, match="heavebench simulate"):
        voyage.sample(30)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"sea": "jonswop"}, "sea: there is no 'jonswop'; did you mean jonswap"),
        ({"vessel": "suply"}, "did you mean supply"),
        ({"vessel": None}, "give one vessel"),
        ({"sea": None}, "give one source of motion"),
        ({"file": "log.csv"}, "give one source of motion"),
        ({"tp_s": None}, "needs tp_s"),
        ({"period_s": 8}, "period_s would have no effect"),
        ({"sea": "pierson-moskowitz", "gamma": 2}, "gamma would have no effect"),
        ({"scale": "1:16"}, "scale: write a number .* or 'fit'"),
        ({"scale": 0}, "scale: write a number"),
        ({"hs_m": 250}, "hs_m: .* 30"),
        ({"axes": ["heave", "rol"]}, "did you mean roll"),
        ({"change": [{"at_s": 0}, {"at_s": 10}]}, "after the one before has ended"),
    ],
)
def test_a_mistake_is_named_with_its_remedy(sea, keys, message):
    with pytest.raises(ValueError, match=f"trial.toml: .*{message}"):
        sea(**keys)


def test_settings_survive_being_stored(tmp_path):
    keys = {"sea": "JONSWAP", "hs_m": 2, "tp_s": 8, "rao": {"file": "a.mat"}, "scale": "Fit", "axes": "Pitch, heave"}
    settings = validate(MotionSettings, keys, tmp_path / "trial.toml")
    assert settings.files == [tmp_path.resolve() / "a.mat"]
    assert validate(MotionSettings, settings.model_dump(mode="json"), "stored") == settings


def test_a_motion_too_long_to_hold_is_refused(sea):
    with pytest.raises(ValueError, match="shorten duration_s"):
        sea().sample(1e8)
