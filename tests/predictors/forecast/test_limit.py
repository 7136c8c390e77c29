import numpy as np
import pytest
from scipy.linalg import solve_toeplitz

from predictors.forecast import forecast_limit

NYQUIST = np.linspace(0, np.pi, 4001)


def first_order(pole):
    """The spectrum at 1 Hz of x[n] = pole x[n-1] + unit white noise."""
    return 1 / np.pi / np.abs(1 - pole * np.exp(-1j * NYQUIST)) ** 2


def test_a_first_order_process_accumulates_its_innovations():
    steps = np.array([0, 1, 2, 10, 200])
    expected = np.sqrt((1 - 0.9 ** (2 * steps)) / (1 - 0.9**2))
    assert forecast_limit(NYQUIST, first_order(0.9), 1, steps) == pytest.approx(expected, abs=1e-4)


def test_with_noise_it_equals_the_steady_kalman_filter():
    pole, noise = 0.9, 0.7
    b = noise**2 * (1 - pole**2) - 1
    ahead = (-b + np.sqrt(b * b + 4 * noise**2)) / 2  # the Riccati equation's root
    now = ahead * noise**2 / (ahead + noise**2)
    expected = np.sqrt([now, ahead, pole**2 * ahead + 1])
    assert forecast_limit(NYQUIST, first_order(pole), 1, [0, 1, 2], noise) == pytest.approx(expected, rel=1e-4)


def test_a_markov_process_far_above_nyquist_and_between_samples():
    omega, horizons_s = np.r_[0, np.geomspace(1e-3, 500, 3000)], np.array([0.25, 0.5, 1.3])
    found = forecast_limit(omega, 2 / np.pi / (1 + omega**2), 2, horizons_s)
    assert found == pytest.approx(np.sqrt(1 - np.exp(-2 * horizons_s)), rel=4e-3)


def test_a_sea_agrees_with_the_normal_equations(swell):
    sea, noise = swell(), 0.01
    covariance = np.trapezoid(sea.density * np.cos(np.arange(620)[:, None] / 2 * sea.omega), sea.omega)
    measured = covariance[:600] + noise**2 * (np.arange(600) == 0)
    crosses = [covariance[step : step + 600] for step in (2, 10, 20)]
    expected = np.sqrt([covariance[0] - cross @ solve_toeplitz(measured, cross) for cross in crosses])
    assert forecast_limit(sea.omega, sea.density, 2, [1, 5, 10], noise) == pytest.approx(expected, rel=2e-3)


def test_still_water_has_no_error():
    assert forecast_limit([0, 1], [0, 0], 1, [1], 0.1) == [0]


@pytest.mark.parametrize(
    ("omega", "density", "noise", "message"),
    [
        ([0, 1], [1, 1, 1], 0, "one length"),
        ([1, 0], [1, 1], 0, "must rise"),
        ([0, 1], [1, -1], 0, "not negative"),
        ([0, 1], [1, np.nan], 0, "finite"),
        ([0, 1], [1, 1], -1, "not negative"),
    ],
)
def test_bad_spectra_are_refused(omega, density, noise, message):
    with pytest.raises(ValueError, match=message):
        forecast_limit(omega, density, 1, [1], noise)
