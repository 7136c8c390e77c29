"""Integration in the frequency domain, over a whole record. It uses the future, so it cannot run in a trial."""

import numpy as np

from predictors.heave.base import ACCELERATION, HEAVE, HEAVE_SD, RATE, TRUST
from predictors.heave.imu import STEP, UPWARD, ImuEstimator, ImuSetup
from predictors.heave.spectra import SLOWEST_RADPS, Spectrum, periodogram
from predictors.heave.wiener import OMEGA, TICK_S, WIDTH_HZ
from predictors.numerics import Array

_SHORTEST_S = 5.0
_MOST_STRETCH = 20  # of the even grid over the samples, which is what gaps may add
_WINDOW_TICKS = 8192
_CUTOFFS_RADPS = np.geomspace(SLOWEST_RADPS, 8, 100)
_END_ERROR = 0.5  # as a share of the RMS heave; it falls by e in each period of the cutoff


def _gain(omega: Array, cutoff: Array | float) -> Array:
    return 1 - 1 / (1 + (omega / cutoff) ** 16)


class OfflineEstimator(ImuEstimator):
    """With no `cutoff_radps`, it takes the one that leaves the least error for the record's spectrum."""

    causal = False

    def __init__(self, setup: ImuSetup, cutoff_radps: float | None = None) -> None:
        super().__init__(setup)
        if cutoff_radps is not None and not cutoff_radps > 0:
            raise ValueError(f"cutoff_radps must be above 0, not {cutoff_radps}")
        self._cutoffs_radps = np.array([cutoff_radps]) if cutoff_radps else _CUTOFFS_RADPS

    def _filter(self, levelled: Array, rows: Array) -> None:
        time_s, usable = np.cumsum(levelled[:, STEP]), levelled[:, STEP] > 0
        if not usable.any() or time_s[-1] < _SHORTEST_S:
            raise ValueError(f"the offline estimator needs a whole record of {_SHORTEST_S:g} s or more at once")
        count = round(time_s[-1] * self.setup.rate_hz) + 1
        if count > _MOST_STRETCH * len(time_s):
            raise ValueError("the record is mostly gaps; split it at the long ones, or use a causal estimator")
        grid_s = np.linspace(0, time_s[-1], count)
        upward = np.interp(grid_s, time_s[usable], levelled[usable, UPWARD])
        cutoff, heave_m, error_m = self._choose_cutoff(grid_s, upward)

        lines = np.fft.rfft(np.concatenate([upward, upward[-2:0:-1]])).real[1:]  # mirrored, so that the ends meet
        omega = np.pi / time_s[-1] * np.arange(1, count)
        # Mirroring hides the velocity at the two ends, which adds one constant to the odd lines and one to the even.
        for half, half_omega in ((lines[0::2], omega[0::2]), (lines[1::2], omega[1::2])):
            quiet = half_omega <= max(cutoff, half_omega[0])
            half -= np.average(half[quiet], weights=1 / self.setup.vertical_noise(half_omega[quiet]))
        heave = -lines * _gain(omega, cutoff) / omega**2
        for column, response in ((HEAVE, 1), (RATE, 1j * omega)):
            rows[:, column] = np.interp(time_s, grid_s, np.fft.irfft(np.append(0, heave * response))[:count])
        rows[:, ACCELERATION] = np.gradient(rows[:, RATE][usable], time_s[usable])[np.cumsum(usable) - 1]

        breaks = levelled[:, STEP] > max(0.25 / cutoff, 3 / self.setup.rate_hz)
        since_s = time_s - np.maximum.accumulate(np.where(breaks, time_s, 0.0))
        until_s = np.minimum.accumulate(np.where(breaks, time_s, time_s[-1])[::-1])[::-1] - time_s
        nearness = np.exp(-np.minimum(since_s, until_s) * cutoff / (2 * np.pi))
        rows[:, HEAVE_SD], rows[:, TRUST] = np.hypot(error_m, _END_ERROR * heave_m * nearness), 1 - nearness

    def _choose_cutoff(self, grid_s: Array, upward: Array) -> tuple[float, float, float]:
        """The cutoff, the RMS heave and the RMS error."""
        velocity = np.interp(np.arange(0, grid_s[-1], TICK_S), grid_s, np.cumsum(upward) * grid_s[1])
        ticks = np.diff(velocity)[None] / TICK_S
        length = min(ticks.size, _WINDOW_TICKS)
        starts = np.linspace(0, ticks.size - length, 1 + 4 * (ticks.size - length) // length).astype(int)
        density = sum(periodogram(ticks[:, start : start + length]) for start in starts) / len(starts)
        spectrum = Spectrum(np.asarray(density), length, 0.5 + 0.5 * len(starts))
        noise = self.setup.vertical_noise(OMEGA)
        noise *= spectrum.excess_noise(noise)
        waves, gains = spectrum.waves(noise), _gain(OMEGA, self._cutoffs_radps[:, None])
        errors = ((1 - gains) ** 2 * waves + gains**2 * noise) @ (WIDTH_HZ / OMEGA**4)
        best = np.argmin(errors)
        return self._cutoffs_radps[best], np.sqrt(waves @ (WIDTH_HZ / OMEGA**4)), np.sqrt(errors[best])
