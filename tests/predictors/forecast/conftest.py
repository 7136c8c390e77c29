import numpy as np
import pytest


class Swell:
    """A Gaussian sea with a known one-sided spectrum: a peak at `period_s` over an omega^-5 tail."""

    def __init__(self, period_s=9.0, rms=0.6):
        self.omega = np.linspace(0, 60 / period_s, 3001)
        ratio = np.maximum(self.omega * period_s / (2 * np.pi), 0.1)
        shape = (
            ratio**-5
            * np.exp(-1.25 / ratio**4)
            * 3.3 ** np.exp(-((ratio - 1) ** 2) / 0.0128)
            / (1 + (ratio / 1.5) ** 6)
        )
        self.density = shape * rms**2 / np.trapezoid(shape, self.omega)

    def heave(self, rate_hz, duration_s, seed=0):
        count = round(rate_hz * duration_s)
        density = np.interp(2 * np.pi * np.fft.rfftfreq(count, 1 / rate_hz), self.omega, self.density, right=0)
        white = np.fft.rfft(np.random.default_rng(seed).normal(size=count))
        return np.fft.irfft(white * np.sqrt(np.pi * rate_hz * density), count)


@pytest.fixture
def swell():
    return Swell
