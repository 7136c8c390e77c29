"""How well generated seas match their settings, how little can be predicted of them, and how quick they are."""

import time

import numpy as np
import waveresponse
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from experiments.motion import MotionSettings, load_motion

THREE_HOURS_S = 10_800
SEEDS = range(100, 130)
SUPPLY = {"sea": "jonswap", "hs_m": 2.5, "tp_s": 9, "vessel": "supply", "heading_deg": 135}


def sea(**keys):
    return load_motion(MotionSettings(**SUPPLY | keys))


def fitted_period_s(wave, step_s, hs_m, tp_s, gamma):
    """The Tp of the waveresponse spectrum that fits best."""
    hz, density = signal.welch(wave, 1 / step_s, nperseg=round(60 * tp_s / step_s))
    shape, periods = waveresponse.JONSWAP(hz[1:], freq_hz=True), tp_s * np.linspace(0.95, 1.05, 101)
    return periods[np.argmin([np.std(shape(hs_m, period, gamma=gamma)[1] - density[1:]) for period in periods])]


def heights_and_periods():
    print(f"Worst error over three hours, of {len(SEEDS)} seeds")
    for name, keys in {
        "JONSWAP 2.5 m, 9 s": {},
        "JONSWAP 8 m, 15 s, spread 30°": {"hs_m": 8, "tp_s": 15, "spreading_deg": 30},
        "Pierson-Moskowitz 4 m, 11 s": {"hs_m": 4, "tp_s": 11, "gamma": 1},
        "JONSWAP 2.5 m, 9 s, following at 14 kn": {"heading_deg": 0, "speed_kn": 14},
    }.items():
        asked = MotionSettings(**SUPPLY | keys)
        motions = [sea(seed=seed, **keys) for seed in SEEDS]
        waves = [motion.channels(THREE_HOURS_S)["wave_m"] for motion in motions]
        line = f"  {name:40} Hs {max(abs(4 * wave.std() / asked.hs_m - 1) for wave in waves):.1%}"
        if not asked.speed_kn:  # under way, the period that is met is not the sea's
            periods = [fitted_period_s(wave, motions[0].step_s, asked.hs_m, asked.tp_s, asked.gamma) for wave in waves]
            line += f"  Tp {np.abs(np.array(periods) / asked.tp_s - 1).max():.1%}"
        print(line)


def predictability():
    horizons = (2, 10, 30, 90)
    print(f"R² of AR(600) at 1 Hz with 1 % noise, fitted on three hours and scored on the next three, at {horizons} s")
    for name, motion in {"continuous": sea(), "200 sines": sea(components=200)}.items():
        heave = motion.sample(2 * THREE_HOURS_S)[1][:: round(1 / motion.step_s), 2]
        noisy = heave + 0.01 * heave.std() * np.random.default_rng(0).standard_normal(len(heave))
        past = np.ascontiguousarray(sliding_window_view(noisy, 600)[: -horizons[-1]])
        future = np.column_stack([heave[599 + ahead :][: len(past)] for ahead in horizons])
        half = len(past) // 2
        weights = np.linalg.solve(past[:half].T @ past[:half], past[:half].T @ future[:half])
        print(f"  {name:12}", (1 - np.var(past[half:] @ weights - future[half:], axis=0) / heave.var()).round(3))


def cpu_s(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def summed(motion, duration_s):
    """The usual method, in vectorised numpy: 500 sines, each evaluated at every sample."""
    omega = np.linspace(0.3, 3, 500)
    raos = motion.vessel.rao(omega, np.radians(135), 0)[:, 2:5]
    for time_s in np.array_split(np.arange(0, duration_s, motion.step_s), 50):
        (np.exp(1j * np.outer(time_s, omega)) @ raos).real.sum()


def speed():
    print("CPU time for 8 hours on the bench at 1:16 (32 hours at full scale)")
    plain, spread, duration_s = sea(), sea(spreading_deg=30), 32 * 3600
    ours = cpu_s(lambda: plain.sample(duration_s))
    print(f"  long-crested {ours:.3f} s; spread {cpu_s(lambda: spread.sample(duration_s)):.3f} s")
    print(f"  ten times as long {cpu_s(lambda: plain.sample(10 * duration_s)):.3f} s")
    print(f"  a sum of 500 sines takes {cpu_s(lambda: summed(plain, duration_s)) / ours:.0f} times as long")


if __name__ == "__main__":
    heights_and_periods()
    predictability()
    speed()
