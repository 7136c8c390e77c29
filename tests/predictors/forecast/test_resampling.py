import numpy as np
import pytest

from predictors.background import Background
from predictors.forecast import Predictor, Task, at_rate, fit_to_task, make_predictor

OMEGA = 3.0
TASK = Task(200, (0.0, 0.052, 0.17), ("heave_m", "roll_deg", "pitch_deg"))
TIME_S = np.arange(1500) / 200
SAMPLES = np.c_[np.sin(OMEGA * TIME_S), TIME_S, -TIME_S]


class KnownSine(Predictor):
    """Exact on a sine of frequency OMEGA, so that any error is the resampler's."""

    def __init__(self, task):
        super().__init__(task)
        self.reset()

    def reset(self):
        self.seen = [np.zeros(len(self.task.channels))]

    def observe(self, sample):
        self.seen.append(sample.copy())

    def forecast(self):
        angle, steps = OMEGA / self.task.rate_hz, self.task.steps
        return (self.seen[-1][0] * np.sin(angle * (steps + 1)) - self.seen[-2][0] * np.sin(angle * steps)) / np.sin(
            angle
        )

    def spread(self):
        return np.array(self.task.horizons_s)

    def fit(self, samples, targets=None):
        self.fitted = samples, targets


@pytest.mark.parametrize("rate_hz", [13, 20, 150, 200, 500])
def test_the_filters_delay_and_the_samples_age_are_made_good(rate_hz):
    value = fit_to_task(KnownSine(at_rate(TASK, rate_hz)), TASK).run(SAMPLES).value
    assert value[200:] == pytest.approx(np.sin(OMEGA * (TIME_S[200:, None] + TASK.horizons_s)), abs=3e-4)


def test_the_spread_is_that_of_the_longer_horizon_really_forecast():
    spread = fit_to_task(KnownSine(at_rate(TASK, 20)), TASK).run(SAMPLES).spread
    assert spread[200:210, 2] == pytest.approx(0.17 + 2 / 20 + np.arange(10) / 200)


@pytest.mark.parametrize("hum_hz", [19.5, 40.5, 61])
def test_vibration_does_not_alias_into_the_wave_band(hum_hz):
    inner = KnownSine(at_rate(TASK, 20))
    fit_to_task(inner, TASK).run(np.tile(np.sin(2 * np.pi * hum_hz * TIME_S)[:, None], 3))
    assert np.abs(inner.seen[10:]).max() < 0.03


def test_channels_are_picked_by_name_and_training_sees_what_the_stream_will():
    inner = KnownSine(at_rate(TASK, 20, ("heave_m", "pitch_deg")))
    wrapper = fit_to_task(inner, TASK)
    wrapper.fit(SAMPLES, 2 * SAMPLES[:, 0])
    wrapper.run(SAMPLES)
    assert np.array_equal(inner.fitted[0], inner.seen[1:])
    assert inner.fitted[1] == pytest.approx(2 * inner.fitted[0][:, 0])
    assert inner.seen[-1][1] == pytest.approx(-(TIME_S[-10] - 2 / 20))


def test_the_background_is_the_inner_predictors():
    inner = make_predictor("ar", at_rate(TASK, 20))
    wrapper = fit_to_task(inner, TASK)
    assert wrapper.background is inner.background
    wrapper.background = swapped = Background(inner.background.learner)
    assert inner.background is swapped


@pytest.mark.parametrize(
    ("own", "message"),
    [
        (Task(400, (1,)), "400 Hz or faster"),
        (Task(200, (1,), ("roll_deg",)), "forecasts roll_deg, not heave_m"),
        (Task(200, (1,), ("heave_m", "wave_m")), "also needs wave_m"),
        (Task(20, (0.05, 0.1, 0.15, 0.2)), "cannot give 0.052 s"),
        (Task(200, (0.17, 1)), "cannot give 0.052 s"),
    ],
)
def test_what_cannot_be_served_is_refused(own, message):
    with pytest.raises(ValueError, match=message):
        fit_to_task(KnownSine(own), TASK)


def test_a_predictor_that_raises_leaves_no_stale_forecast():
    inner = KnownSine(at_rate(TASK, 20))
    wrapped = fit_to_task(inner, TASK)
    assert np.isfinite(wrapped.run(SAMPLES[:500]).value[-1]).all()
    inner.observe = lambda sample: 1 / 0
    with pytest.raises(ZeroDivisionError):
        wrapped.run(SAMPLES[500:])
    assert np.isnan(wrapped.forecast()).all()


@pytest.mark.parametrize("own", [TASK, at_rate(TASK, 20)])
def test_one_number_is_not_stretched_over_the_horizons(own):
    inner = KnownSine(own)
    inner.forecast = lambda: 1.0
    with pytest.raises(ValueError, match=r"forecast.* one number for each .*heavebench conform"):
        fit_to_task(inner, TASK).run(SAMPLES)
