from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predictors.position import Track, adaptive, dead_reckoning
from predictors.position.lstm import PAPER, lstm

HORIZONS = (1, 4.5, 10)
SMALL = replace(PAPER, hidden=16, layers=1, epochs=40, learning_rate=0.02)


def rms(misses_m):
    return np.sqrt(np.nanmean(misses_m**2, axis=0))


def helmed(count, seed=0):
    """At 6 m/s, turning at a rate that follows the rudder 8 s late."""
    random = np.random.default_rng(seed)
    rudder_deg = np.repeat(random.uniform(-20, 20, count // 12 + 2), 12)[: count + 8]
    velocity = 6 * np.exp(1j * np.cumsum(0.001 * rudder_deg[:-8]))
    path = np.r_[0, np.cumsum((velocity[1:] + velocity[:-1]) / 2)]
    return np.arange(count), path + 0.02 * random.standard_normal(count), velocity, {"rudder_deg": rudder_deg[8:]}


@pytest.mark.parametrize("predict", [dead_reckoning, adaptive])
def test_a_steady_course_is_continued_exactly_at_uneven_times(predict):
    time_s = np.cumsum(np.random.default_rng(0).uniform(0.2, 1.5, 200))
    forecast = predict(Track(time_s, 100 + (3 - 4j) * time_s), HORIZONS)
    assert np.isnan(forecast[0]).all()
    assert forecast[1:] == pytest.approx(100 + (3 - 4j) * (time_s[1:, None] + HORIZONS))


def test_in_a_steady_turn_dead_reckoning_misses_by_the_tangent_and_the_default_learns_not_to():
    time_s, radius_m, rate = np.arange(600), 200, 0.03
    fix = radius_m * np.exp(1j * rate * time_s)
    track = Track(time_s, fix, 1j * rate * fix)
    tangent_m = radius_m * abs(np.exp(10j * rate) - 1 - 10j * rate)
    assert rms(track.misses_m(dead_reckoning(track, [10]), [10])) == pytest.approx(tangent_m)
    assert rms(track.misses_m(adaptive(track, [10]), [10])[100:]) < 0.01 * tangent_m


def test_the_rudder_tells_of_a_turn_that_has_not_begun():
    *motion, channels = helmed(1500)
    blind, helped = (
        rms(track.misses_m(adaptive(track, [10]), [10])[800:])
        for track in (Track(*motion), Track(*motion, channels=channels))
    )
    assert helped < 0.5 * blind


@settings(max_examples=15)
@given(st.integers(3, 299))
def test_cutting_off_the_end_changes_no_earlier_forecast(cut):
    time_s, fix, velocity, channels = helmed(300)
    fix[100:130], fix[200], velocity[120:160], channels["rudder_deg"][:50] = np.nan, 1e5, np.nan, np.nan
    channels |= {"yaw_deg": np.degrees(np.angle(velocity)), "shaft_rpm": 100 + np.sin(time_s)}
    whole = adaptive(Track(time_s, fix, velocity, channels), HORIZONS)
    part = Track(time_s[:cut], fix[:cut], velocity[:cut], {name: values[:cut] for name, values in channels.items()})
    assert adaptive(part, HORIZONS) == pytest.approx(whole[:cut], abs=1e-6, nan_ok=True)


def test_turning_and_moving_the_chart_turns_and_moves_the_forecast():
    time_s, fix, velocity, channels = helmed(300)
    turn, shift = np.exp(2j), 4e6 + 5e5j
    moved = adaptive(Track(time_s, fix * turn + shift, velocity * turn, channels), HORIZONS)
    assert moved[1:] == pytest.approx(
        adaptive(Track(time_s, fix, velocity, channels), HORIZONS)[1:] * turn + shift, abs=1e-4
    )


def test_forecasts_ride_out_lost_and_wild_fixes_and_stop_in_a_long_outage():
    time_s, path, velocity, _ = helmed(900)
    fix = path.copy()
    fix[300:360], fix[400:403], fix[600:] = np.nan, 1e6, np.nan
    track = Track(time_s, fix, velocity)
    misses_m = Track(time_s, path).misses_m(adaptive(track, [2]), [2])[:, 0]
    assert track.wild_fixes == 3
    assert misses_m[300:720].max() < 1
    assert np.isnan(misses_m[720:]).all()


def test_nothing_is_scored_against_a_fix_made_up_across_a_gap():
    track = Track(np.array([0.0, 1, 2, 30, 31]), np.array([0, 1, 2, 30, 31], complex))
    assert track.later(1)[0] == pytest.approx([1, 2, np.nan, 31, np.nan], nan_ok=True)


def test_the_lstm_is_silent_while_it_trains_then_causal_and_better_than_dead_reckoning():
    time_s = np.arange(700)
    fix = 200 * np.exp(0.03j * time_s)
    track = Track(time_s, fix)
    forecast = lstm(track, [10], 500, SMALL)
    assert np.isnan(forecast[:500]).all()
    assert rms(track.misses_m(forecast, [10])) < 0.3 * rms(track.misses_m(dead_reckoning(track, [10]), [10]))
    assert lstm(Track(time_s[:502], fix[:502]), [10], 500, SMALL)[500:] == pytest.approx(forecast[500:502])


@pytest.mark.parametrize(("train_s", "remedy"), [(20, "raise"), (500, "lower")])
def test_the_lstm_refuses_too_little_training_or_none_left_to_forecast(train_s, remedy):
    with pytest.raises(ValueError, match=f"{remedy} --train-s"):
        lstm(Track(*helmed(200)), [5], train_s, SMALL)
