import copy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictors.background import Background
from predictors.forecast import Task, forecast_limit, make_predictor

RATE_HZ, HORIZONS_S, NOISE = 2, (1, 5, 10), 0.005


def run(samples, name="default", rate_hz=RATE_HZ, horizons_s=HORIZONS_S):
    channels = tuple(f"c{index}" for index in range(np.reshape(samples, (len(samples), -1)).shape[1]))
    return make_predictor(name, Task(rate_hz, horizons_s, channels)).run(samples)


def misses(value, truth, start, stop=None, steps=(2, 10, 20)):
    rows = np.arange(start, stop or len(truth) - max(steps))
    return value[rows] - truth[rows[:, None] + steps]


def rms(*arguments, **keywords):
    return np.sqrt(np.mean(misses(*arguments, **keywords) ** 2, axis=0))


def noisy(truth, deviation=NOISE):
    return truth + np.random.default_rng(7).normal(0, deviation, truth.shape)


@pytest.fixture
def truth(swell):
    return swell().heave(RATE_HZ, 1200)


@pytest.mark.parametrize(("name", "excess"), [("default", 1.07), ("ar", 1.15)])
def test_a_steady_sea_is_forecast_near_its_limit_with_honest_intervals(swell, name, excess):
    sea = swell()
    truth = sea.heave(RATE_HZ, 4000)
    measured = noisy(truth)
    value, spread = run(measured, name)
    ratios = rms(value, truth, 2000) / forecast_limit(sea.omega, sea.density, RATE_HZ, HORIZONS_S, NOISE)
    assert np.all((ratios > 0.93) & (ratios < excess))
    assert np.mean(np.abs(misses(value, measured, 2000)) < spread[2000:-20], axis=0) == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("rate_hz", [1, 10, 100])
def test_a_sum_of_sines_is_forecast_exactly_from_a_tick_to_a_minute(rate_hz):
    def heave(time_s):
        return 3 + 1.22 * np.sin(0.6 * time_s) + 0.5 * np.sin(0.63 * time_s + 1) + 0.3 * np.sin(0.2 * time_s)

    time_s, horizons_s = np.arange(0, 400, 1 / rate_hz), (1 / rate_hz, 12, 60, 2.345)
    value = run(heave(time_s), rate_hz=rate_hz, horizons_s=horizons_s).value
    worst = np.abs(value - heave(time_s[:, None] + horizons_s))[time_s > 250].max(axis=0)
    assert np.all(worst < [1e-5, 1e-5, 1e-5, 1e-3])


def test_a_channel_that_leads_is_used(truth):
    value = run(noisy(np.c_[truth, np.roll(truth, -10)])).value
    assert rms(value, truth, 1200)[1] < 2 * NOISE


def test_drifting_constant_duplicate_dead_and_useless_channels_cost_nothing(truth):
    measured, rng, ramp = noisy(truth), np.random.default_rng(1), np.arange(len(truth))
    junk = [1e6 + 3.0 * ramp, 7 + 0 * ramp, measured, np.nan * ramp, rng.normal(size=len(ramp)), ramp % 360]
    alone, crowded = (
        rms(run(samples).value, truth, 1200) for samples in (measured, np.column_stack([measured, *junk]))
    )
    assert np.all(crowded < 1.03 * alone)


def test_units_offset_and_drift_do_not_matter(truth):
    drift = 100 + 0.005 * np.arange(len(truth))
    plain = run(noisy(truth)).value
    assert run(1000 * noisy(truth) - 5).value == pytest.approx(1000 * plain - 5, abs=0.01, nan_ok=True)
    assert np.all(rms(run(noisy(truth) + drift).value, truth + drift, 1200) < 1.1 * rms(plain, truth, 1200))


@pytest.mark.parametrize("before", [0.0, 0.6, 6.0])
def test_it_recovers_from_a_change_of_sea(swell, before):
    after = swell(5.5, 0.8).heave(RATE_HZ, 1800, seed=2)
    truth = np.r_[swell(12, 1).heave(RATE_HZ, 900) * before, after[1800:]]
    value, spread = run(noisy(truth))
    assert np.all(rms(value, truth, 2600) < 1.25 * rms(run(noisy(after)).value, after, 2600))
    assert 0.84 < np.mean(np.abs(misses(value, noisy(truth), 2600)) < spread[2600:-20]) < 0.95


def test_a_helper_that_dies_does_not_send_it_wild(truth):
    samples = np.c_[noisy(truth), np.roll(truth, 1) - np.roll(truth, 3)]
    samples[1500:, 1] = np.nan
    assert rms(run(samples).value, truth, 1500, 1600)[0] < 0.3 * truth.std()


@pytest.mark.parametrize("fault", [np.nan, np.inf, 15.0, 1e20])
def test_lone_bad_samples_are_bridged(truth, fault):
    spoiled = noisy(truth)
    spoiled[300::250] = fault
    assert np.all(rms(run(spoiled).value, truth, 1200) < 1.1 * rms(run(noisy(truth)).value, truth, 1200))


def test_it_falls_silent_in_a_long_gap_and_comes_back(truth):
    holed = noisy(truth)
    holed[800:1000] = np.nan
    value = run(holed).value
    assert np.isnan(value[850:1000]).all()
    assert np.all(rms(value, truth, 1400) < 1.15 * rms(run(noisy(truth)).value, truth, 1400))


@pytest.mark.parametrize(("name", "share"), [("default", 0.007), ("ar", 0.02)])
@pytest.mark.parametrize("rest_s", [3, 60])
def test_a_start_from_rest_at_the_loops_rate_is_smooth_and_never_wild(swell, name, share, rest_s):
    time_s = np.arange(0, rest_s + 90, 1 / 200) - rest_s
    truth = swell(2.0, 0.035).heave(200, rest_s + 90) * np.sin(np.pi / 8 * np.clip(time_s, 0, 4)) ** 2
    value = run(noisy(truth, 2e-6), name, 200, (0.12, 0.17)).value
    error = np.nan_to_num(misses(value, truth, 0, steps=(24, 34))) / 0.035
    assert np.isfinite(value[time_s > 0]).all()
    assert np.abs(error).max() < 0.17**2 / 2 * np.abs(np.diff(truth, 2)).max() * 200**2 / 0.035  # that of `velocity`
    assert np.sqrt(np.mean(error[-8000:] ** 2)) < share
    jumps = np.abs(np.diff(error[-8000:], axis=0))
    assert jumps.max() < 8 * jumps.std()  # nothing stands out from the noise when weights change


def test_lost_results_leave_the_last_model_in_use(truth):
    class Lossy(Background):
        calls = 0

        def collect(self):
            self.calls += 1
            return super().collect() if self.calls < 1000 else None

    predictor = make_predictor("default", Task(RATE_HZ, HORIZONS_S))
    predictor.background = Lossy(predictor.background.learner)
    stale, fresh = predictor.run(noisy(truth)).value, run(noisy(truth)).value
    assert np.array_equal(stale[:1000], fresh[:1000], equal_nan=True)
    assert not np.array_equal(stale[1100:], fresh[1100:])
    assert np.all(rms(stale, truth, 1200) < 1.15 * rms(fresh, truth, 1200))


def test_a_copy_carries_on_alone(truth):
    predictor = make_predictor("default", Task(RATE_HZ, HORIZONS_S))
    predictor.run(truth[:200])
    twin = copy.deepcopy(predictor)
    expected = predictor.run(truth[200:300]).value[-1]
    twin.run(truth[200:299])
    twin.observe(truth[299:300])
    assert np.array_equal(twin.forecast(), expected)


def test_ar_finds_the_weights_of_a_known_process():
    shocks, series = np.random.default_rng(3).normal(size=3000), np.zeros(3000)
    for index in range(2, 3000):
        series[index] = 1.2 * series[index - 1] - 0.8 * series[index - 2] + shocks[index]
    value = run(series, "ar", 1, (1, 2)).value
    lags = np.c_[series[2500:], series[2499:-1]]
    weights = np.linalg.lstsq(lags, value[2500:])[0].T
    assert weights == pytest.approx(np.array([[1.2, -0.8], [0.64, -0.96]]), abs=0.05)


@settings(max_examples=15)
@given(
    name=st.sampled_from(["default", "ar", "velocity", "none"]),
    rate_hz=st.sampled_from([0.5, 3.3, 40.0]),
    horizons_s=st.lists(st.floats(0, 60), min_size=1, max_size=3),
    cut=st.integers(1, 399),
    seed=st.integers(0, 99),
)
def test_later_input_never_changes_earlier_output_however_it_is_split(name, rate_hz, horizons_s, cut, seed):
    rng = np.random.default_rng(seed)
    samples = np.sin(np.arange(400)[:, None] * rng.random(2)) + rng.normal(0, 0.1, (400, 2))
    samples[rng.random(samples.shape) < 0.02] = np.nan
    whole = np.array(run(samples, name, rate_hz, horizons_s))
    predictor = make_predictor(name, Task(rate_hz, horizons_s, ("a", "b")))
    parts = np.concatenate([predictor.run(samples[:cut]), predictor.run(samples[cut:])], axis=1)
    assert np.array_equal(parts, whole, equal_nan=True)
    assert np.isfinite(whole[0, -1]).all()
