import numpy as np
import pytest
from typer.testing import CliRunner

from experiments.cli import build_app
from experiments.files import Samples, read_samples, write_columns
from experiments.motion.manoeuvring import ManoeuvreSettings, simulate
from experiments.navigation import predict_positions, scores, track_of
from predictors.position import dead_reckoning

# WGS 84: a degree of latitude and of longitude at 60° N.
NORTH_M, EAST_M = 111_412.3, 55_800.0


def position(*arguments):
    return CliRunner().invoke(build_app(), ["position", *map(str, arguments)])


def eastward(count, step_s=1.0, from_deg=5.0):
    time_s = step_s * np.arange(count)
    longitude = (from_deg + 10 * time_s / EAST_M + 180) % 360 - 180
    return {"time_s": time_s, "latitude_deg": np.full(count, 60.0), "longitude_deg": longitude}


def test_degrees_become_metres_from_the_first_fix_across_the_date_line():
    log = eastward(20, from_deg=179.999)
    log["latitude_deg"] += 2 * log["time_s"] / NORTH_M
    track, plane = track_of(Samples(log))
    assert (plane.latitude_deg, plane.longitude_deg) == pytest.approx((60, 179.999))
    assert track.fix_m == pytest.approx((2 + 10j) * log["time_s"], abs=0.01)


def test_far_from_the_origin_a_reported_course_is_turned_onto_the_plane():
    log = eastward(3000, step_s=10.0) | {"sog_mps": np.full(3000, 10.0), "cog_deg": np.full(3000, 90.0)}
    track, _ = track_of(Samples(log))
    assert np.nanmax(track.misses_m(dead_reckoning(track, [10]), [10])) < 0.01  # it would be 8 m


def test_zeros_before_the_first_fix_are_no_position():
    log = eastward(20)
    log["latitude_deg"][:3] = log["longitude_deg"][:3] = 0
    track, plane = track_of(Samples(log))
    assert plane.latitude_deg == 60
    assert list(track.known) == [False] * 4 + [True] * 16


def test_the_command_meets_the_papers_figures_on_a_simulated_voyage_without_seeing_the_truth(tmp_path):
    log = simulate(ManoeuvreSettings(), 5000, seed=7)
    write_columns(tmp_path / "nav.csv", log)
    done = position(tmp_path / "nav.csv", "--horizons", "10,1", "--out", tmp_path / "out.csv")
    assert done.exit_code == 0, done.exception
    assert "rudder_port_deg" in done.stderr
    assert "exact" not in done.stderr.split("navigation channels")[1]
    out = read_samples(tmp_path / "out.csv").columns
    assert list(out)[:5] == ["time_s", "north_m", "east_m", "north_10s_m", "east_10s_m"]
    fix, ours, reckoned = (
        out[name.format("north")] + 1j * out[name.format("east")] for name in ("{}_m", "{}_10s_m", "reckoned_{}_10s_m")
    )
    miss, reckoned_miss = (np.abs(forecast[1:-10] - fix[11:]) for forecast in (ours, reckoned))
    assert np.percentile(miss, 95) < 5
    assert np.sqrt(np.mean(miss**2)) < min(3, 0.8 * np.sqrt(np.mean(reckoned_miss**2)))
    assert f"10 s{np.sqrt(np.mean(miss**2)):8.2f}" in done.stdout


def test_the_command_runs_the_papers_lstm_on_a_file_of_north_and_east(tmp_path):
    time_s = np.arange(100.0)
    write_columns(tmp_path / "nav.csv", {"time_s": time_s, "north_m": 3 * time_s, "east_m": np.sin(time_s / 5)})
    options = "--horizons", 2, "--predictor", "lstm", "--train-s", 80, "--out", tmp_path / "out.csv"
    assert position(tmp_path / "nav.csv", *options).exit_code == 0
    north_m = read_samples(tmp_path / "out.csv").columns["north_2s_m"]
    assert np.isnan(north_m[:80]).all()
    assert north_m[80:] == pytest.approx(3 * (time_s[80:] + 2), abs=0.5)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, ["--horizons", "1;2"], "commas between"),
        ({}, ["--horizons", "0,1"], "above 0"),
        ({}, ["--horizons", "nan"], "above 0"),
        ({}, ["--horizons", "1,1"], "different"),
        ({}, ["--predictor", "lsmt"], "did you mean lstm"),
        ({}, ["--using", "thrust"], "has no thrust"),
        ({}, ["--out", "nav.csv"], "never overwritten"),
        ({"latitude_deg": None}, [], "nav.csv: it needs latitude_deg"),
        ({"latitude_deg": np.full(50, 6000.5)}, [], "decimal degrees"),
        ({"latitude_deg": np.full(50, np.nan)}, [], "^nav.csv: no row has a latitude"),
        ({"latitude_deg": np.linspace(60, 70, 50)}, [], "than a ship can sail"),
        ({"latitude_deg": np.linspace(60, 70, 50), "time_s": 3600.0 * np.arange(50)}, [], "split it"),
    ],
)
def test_bad_input_is_refused_with_the_remedy(tmp_path, monkeypatch, change, options, message):
    monkeypatch.chdir(tmp_path)
    write_columns("nav.csv", {name: values for name, values in (eastward(50) | change).items() if values is not None})
    with pytest.raises(ValueError, match=message):
        raise position("nav.csv", "--out", "out.csv", *options).exception
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize("name", ["logs/icebreaker_seapath.log", "motion/usv_weave.csv", "motion/usv_circle.csv"])
def test_the_default_beats_dead_reckoning_on_measured_tracks(data, name):
    track, _ = track_of(read_samples(data / name))
    ours, _, reckoned, _ = scores(track, (1, 5, 10), predict_positions(track, (1, 5, 10))).T
    assert np.all(ours < reckoned)
