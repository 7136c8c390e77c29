"""The default predictor beside statsmodels' autoregression and the limit, in error and in time.

Needs the extra `benchmarks`. With HEAVEBENCH_DATA set, it scores the measured records too.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from statsmodels.tsa.ar_model import AutoReg, ar_select_order
from threadpoolctl import threadpool_limits

from experiments.files import read_samples, write_columns
from predictors.background import Background
from predictors.forecast import Task, forecast_limit, make_predictor

HORIZONS_S = np.array([1, 2, 5, 10])
MOST_LAGS, REFITS = 50, 20
MEASURED = {
    "motion/icebreaker.csv": ("pitch_deg", "roll_deg"),
    "motion/semisub_basin.csv": ("wave_m",),
    "motion/waverider.csv": ("north_m", "east_m"),
    "imu/swift_buoy.csv": ("az_mps2",),
}
LOOP = Task(
    200,
    tuple(np.linspace(0.11, 0.2, 6)),
    ("heave_m", "heave_rate_mps", "heave_acceleration_mps2", "roll_deg", "pitch_deg"),
)


def deck_spectrum(period_s):
    """JONSWAP through a hull that ignores short waves, with an RMS heave of 1."""
    ratio = np.linspace(0.1, 6, 6000)
    shape = ratio**-5 * np.exp(-1.25 / ratio**4) * 3.3 ** np.exp(-((ratio - 1) ** 2) / 0.0128)
    shape /= 1 + (ratio / 1.5) ** 6
    omega = ratio * 2 * np.pi / period_s
    return omega, shape / np.trapezoid(shape, omega)


def deck(period_s, rate_hz, duration_s, seed):
    count = round(rate_hz * duration_s)
    density = np.interp(2 * np.pi * np.fft.rfftfreq(count, 1 / rate_hz), *deck_spectrum(period_s), left=0, right=0)
    white = np.fft.rfft(np.random.default_rng(seed).normal(size=count))
    return np.fft.irfft(white * np.sqrt(np.pi * rate_hz * density), count)


def statsmodels_forecasts(heave, steps):
    """AutoReg over the second half, with its order by AIC and regular refits; the recursion is done here, in bulk."""
    half = len(heave) // 2
    order = len(ar_select_order(heave[:half], MOST_LAGS, ic="aic").ar_lags)
    forecasts = np.full((len(heave), len(steps)), np.nan)
    for rows in np.array_split(np.arange(half, len(heave)), REFITS):
        constant, *weights = AutoReg(heave[: rows[0]], order).fit().params
        series = sliding_window_view(heave, order)[rows - order + 1]
        for _ in range(steps.max()):
            series = np.c_[series, constant + series[:, -order:] @ weights[::-1]]
        forecasts[rows] = series[:, order - 1 + steps]
    return forecasts


def score(samples, truth, rate_hz):
    """Over the second half: each one's RMS error as a share of RMS heave, and the default's coverage."""
    steps = np.round(HORIZONS_S * rate_hz).astype(int)
    task = Task(rate_hz, tuple(steps / rate_hz), tuple(map(str, range(samples.shape[1]))))
    value, spread = make_predictor("default", task).run(samples)
    rows = np.arange(len(truth) // 2, len(truth) - steps.max())
    later = rows[:, None] + steps
    errors = [each[rows] - truth[later] for each in (value, statsmodels_forecasts(samples[:, 0], steps))]
    covered = np.mean(np.abs(value[rows] - samples[later, 0]) <= spread[rows], axis=0)
    return np.array([*np.sqrt(np.mean(np.square(errors), axis=1)) / truth[rows].std(), covered])


def show(name, *rows):
    print(f"{name:28}", " | ".join(" ".join(f"{value:.3f}" for value in row) for row in rows))


def errors():
    print(f"{'At 1, 2, 5 and 10 s':29}{'default':24}| {'statsmodels':24}| {'coverage':24}| limit")
    for rate_hz in (1, 10):
        scores = []
        for seed in range(500, 505):
            truth = deck(9, rate_hz, 3600, seed)
            noise = np.random.default_rng(seed + 100).normal(0, 0.01, len(truth))
            scores.append(score((truth + noise)[:, None], truth, rate_hz))
        limit = forecast_limit(*deck_spectrum(9), rate_hz, HORIZONS_S, 0.01)
        show(f"simulated, {rate_hz} Hz, 1 % noise", *np.mean(scores, axis=0), limit)
    for path, helpers in MEASURED.items() if "HEAVEBENCH_DATA" in os.environ else ():
        record = read_samples(Path(os.environ["HEAVEBENCH_DATA"], path))
        samples = np.column_stack(record.require("heave_m", *helpers))
        show(Path(path).stem, *score(samples, samples[:, 0], record.rate_hz))


def statsmodels_step_s(heave):
    """Its quickest forecast from fresh data: one step only, with no refit."""
    parameters = AutoReg(heave[:5000], MOST_LAGS).fit().params
    durations_s = []
    for end in range(5000, 5500):
        start_s = time.process_time()
        window = heave[end - 2 * MOST_LAGS - 2 : end]
        AutoReg(window, MOST_LAGS).predict(parameters, len(window), len(window))
        durations_s.append(time.process_time() - start_s)
    return np.median(durations_s)


class Timed(Background):
    spent_s = 0.0

    def request(self, block):
        start_s = time.process_time()
        super().request(block)
        self.spent_s += time.process_time() - start_s


def times():
    heave = deck(2.2, 200, 600, 0)
    rate = np.gradient(heave, 1 / 200)
    samples = np.c_[heave, rate, np.gradient(rate, 1 / 200), deck(2.4, 200, 600, 1), deck(1.8, 200, 600, 2)]
    samples += np.random.default_rng(3).normal(0, 1e-3, samples.shape) * samples.std(axis=0)
    peer_s = statsmodels_step_s(samples[:, 0])
    print(f"\nOne step of the loop (200 Hz, 5 channels, 6 horizons); statsmodels takes {peer_s * 1e6:.0f} µs")
    for name in ("default", "ar"):
        predictor = make_predictor(name, LOOP)
        predictor.background = learner = Timed(predictor.background.learner)
        predictor.run(samples[:60_000])
        learner.spent_s, start_s = 0.0, time.process_time()
        for sample in samples[60_000:]:
            predictor.observe(sample)
            predictor.forecast()
        whole_s = (time.process_time() - start_s) / 60_000
        step_s = whole_s - learner.spent_s / 60_000
        print(
            f"  {name:8} {step_s * 1e6:.1f} µs ({peer_s / step_s:.0f} times less); "
            f"with its learner {whole_s * 1e6:.1f} µs ({peer_s / whole_s:.0f} times less)"
        )

    print("\n`heavebench predict` at 100 Hz, whole process, beside that statsmodels step times the rows")
    for hours in (1, 4):
        heave = deck(9, 100, 3600 * hours, 0) + np.random.default_rng(1).normal(0, 0.002, 360_000 * hours)
        with tempfile.TemporaryDirectory() as folder:
            write_columns(Path(folder, "in.csv"), {"time_s": np.arange(len(heave)) / 100, "heave_m": heave.round(5)})
            command = [
                sys.executable,
                "-m",
                "experiments.cli",
                "predict",
                "in.csv",
                "--horizons=1,2,5",
                "--out=out.csv",
            ]
            before_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            spent_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s
        theirs_s = peer_s * len(heave)
        print(f"  {hours} h: {spent_s:.1f} s against {theirs_s:.0f} s ({theirs_s / spent_s:.0f} times)")


if __name__ == "__main__":
    with threadpool_limits(1):
        errors()
        times()
