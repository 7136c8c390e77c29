"""An autoregressive model of one evenly sampled signal: which samples it cannot believe, and what belongs there.

A suspect sample is replaced by the model's value and the test goes on, as a Kalman filter that skips it. The
filter's variance grows while it skips, so a burst is rejected whole and a lasting step is accepted after a while.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.linalg import solveh_banded

from experiments.files.samples import Array
from predictors.numerics import compiled

Mask = NDArray[np.bool_]
ORDER = 16
REJECT_SIGMAS = 8.0  # the residuals of clean records reach 4 to 5 σ
READMIT_SIGMAS = 3.5
ROUNDS = 6
MOST_WINDOWS = 20_000
SCALE_SAMPLES = 100
NOISE_FLOOR = 0.01  # of the usual step between samples, so that a noiseless signal has a scale too


def _sigma(values: Array) -> float:
    """From the 80th percentile: the median of a coarsely rounded signal's steps is 0."""
    return float(np.quantile(np.abs(values), 0.8)) / 1.2816


def _noise_floor(signal: Array) -> float:
    steps = np.abs(np.diff(signal))
    steps = steps[steps > 0]
    return NOISE_FLOOR * _sigma(steps) if len(steps) else 1.0


def fit(signal: Array) -> Array:
    """Weights of the last samples, oldest first, by least squares that leave out the worst rows."""
    floor, absent = _noise_floor(signal), np.concatenate([[0], np.cumsum(np.isnan(signal))])
    for order in (ORDER, ORDER // 2, ORDER // 4, 2):
        whole = np.flatnonzero(absent[order + 1 :] == absent[: -order - 1])
        if len(whole) >= 8 * order:
            break
    else:
        return np.array([-0.81, 1.8])  # too short to learn from: carry on smoothly, and fade
    rows = sliding_window_view(signal, order + 1)[whole[:: len(whole) // MOST_WINDOWS + 1]]
    roughness = np.abs(np.diff(rows, 2)).max(axis=1)
    kept = roughness <= 5 * np.median(roughness) + floor
    for _ in range(2):
        past = np.vstack([rows[kept, :-1], floor * np.sqrt(kept.sum()) * np.eye(order)])
        weights = np.linalg.lstsq(past, np.concatenate([rows[kept, -1], np.zeros(order)]))[0]
        misses = np.abs(rows[:, -1] - rows[:, :-1] @ weights)
        kept = misses <= 5 * _sigma(misses) + floor
    return weights


def _scales(signal: Array, weights: Array, resolution: float) -> Array:
    """The residuals' σ at each sample: that of the record, or more where the motion is rougher."""
    residuals = np.convolve(signal, np.append(1, -weights[::-1]), "same")
    known = np.flatnonzero(~np.isnan(residuals))
    least = max(_noise_floor(signal), resolution / 2)
    if len(known) < 8:
        return np.full(len(signal), np.inf)
    sizes = np.abs(residuals[known])
    blocks = np.resize(sizes, (len(sizes) // SCALE_SAMPLES + 1, SCALE_SAMPLES))
    blocks[-1] = np.resize(sizes[-SCALE_SAMPLES:], SCALE_SAMPLES)
    local = sliding_window_view(np.pad(np.quantile(blocks, 0.75, axis=1) / 1.1503, 1, "edge"), 3).max(axis=1)
    scales = np.maximum(local, max(_sigma(sizes), least))
    return np.interp(np.arange(len(signal)), known, scales[np.arange(len(known)) // SCALE_SAMPLES])


@compiled
def _rejected(signal: Array, weights: Array, scales: Array, spread: float) -> Mask:
    order = len(weights)
    rejected = np.zeros(len(signal), np.bool_)
    state, cross, covariance = np.zeros(order + 1), np.zeros(order + 1), np.zeros((order + 1, order + 1))
    for i in range(order):
        covariance[i, i] = spread**2
    doubtful, rejecting = order, False  # the covariance is zero once `order` samples in a row were believed
    for n in range(len(signal)):
        expected, variance = 0.0, scales[n] ** 2
        for i in range(order):
            expected += weights[i] * state[i]
            cross[i] = 0.0
            for j in range(order if doubtful else 0):
                cross[i] += covariance[i, j] * weights[j]
            variance += weights[i] * cross[i]
        variance = max(variance, scales[n] ** 2)
        miss = signal[n] - expected
        if miss == miss:
            rejected[n] = rejecting = miss**2 > (READMIT_SIGMAS if rejecting else REJECT_SIGMAS) ** 2 * variance
        believed = miss == miss and not rejecting
        if not believed:
            doubtful = order
        state[order], cross[order] = expected, variance
        for i in range(order + 1):
            covariance[i, order] = covariance[order, i] = cross[i]
        gain = 1 / variance if believed else 0.0
        for i in range(order):
            state[i] = state[i + 1] + (cross[i + 1] * gain * miss if believed else 0.0)
            for j in range(order if doubtful else 0):
                covariance[i, j] = covariance[i + 1, j + 1] - cross[i + 1] * cross[j + 1] * gain
        if believed and doubtful:
            doubtful -= 1
            if not doubtful:
                covariance[:] = 0.0
    return rejected


def find_outliers(signal: Array, resolution: float) -> Mask:
    """`signal` has no trend, and NaN in its gaps. `resolution` is the step to which it was rounded."""
    outliers = np.zeros(len(signal), bool)
    spread = 10 * float(np.nanmax(np.abs(signal)))
    for _ in range(ROUNDS):
        rest = np.where(outliers, np.nan, signal)
        weights = fit(rest)
        scales = _scales(rest, weights, resolution)
        if np.isinf(scales[0]):
            break
        forward = _rejected(rest, weights, scales, spread)
        backward = _rejected(rest[::-1].copy(), weights, scales[::-1].copy(), spread)[::-1]
        # A spike looks wrong from both sides. What is left once the spikes are out are steps and the record's ends.
        found = forward & backward if (forward & backward).any() else forward | backward
        if not found.any():
            break
        outliers |= found
    return outliers


def bridge(signal: Array) -> Array:
    """Fills each NaN so that the model's residuals are least: the motion carries on from both sides and fades."""
    taps = np.append(1, -fit(signal)[::-1])
    order, margin = len(taps) - 1, 500
    padded = np.pad(signal, margin, constant_values=np.nan)
    holes = np.flatnonzero(np.isnan(padded))
    padded[holes] = 0
    both_ways = np.convolve(taps, taps[::-1])
    coupling = np.append(both_ways[order:], 0)
    bands = np.zeros((order + 1, len(holes)), order="F")
    for offset in range(order + 1):
        bands[offset, : len(holes) - offset] = coupling[
            np.minimum(holes[offset:] - holes[: len(holes) - offset], order + 1)
        ]
    bands[0] *= 1 + 1e-12
    padded[holes] = solveh_banded(bands, -np.convolve(padded, both_ways, "same")[holes], overwrite_ab=True, lower=True)
    return padded[margin:-margin]
