"""A predictor of your own. Try it with: heavebench conform examples/my_model.py:MyModel"""

from typing import ClassVar

import numpy as np

from predictors.forecast import Predictor, Range, at_rate


class MyModel(Predictor):
    """Fits one sine to the recent past, and carries it on."""

    search_space: ClassVar = {"memory_s": Range(1.0, 100.0, log=True)}  # for heavebench tune

    def __init__(self, task, memory_s=10.0):
        # Whatever the caller has, this model gets the first channel alone, at 10 Hz or less.
        super().__init__(at_rate(task, 10.0, channels=task.channels[:1]))
        self.keep = np.exp(-1 / (memory_s * self.task.rate_hz))
        self.reset()

    def reset(self):
        self.recent = np.full(3, np.nan)  # newest first
        self.sums = np.zeros(2)

    def observe(self, sample):
        value = sample[0] if np.isfinite(sample[0]) else self.recent[0]
        self.recent = np.array([value, *self.recent[:2]])
        now, last, older = self.recent
        if np.isfinite(older):
            # A sine that turns by an angle a each step has now + older = 2 cos(a) last.
            self.sums = self.keep * self.sums + [(now + older) * last, 2 * last**2]

    def forecast(self):
        steps = self.task.steps
        if self.sums[1] == 0:
            return np.full(len(steps), np.nan)
        angle = np.arccos(np.clip(self.sums[0] / self.sums[1], -0.999999, 0.999999))
        now, last, _ = self.recent
        return (now * np.sin(angle * (steps + 1)) - last * np.sin(angle * steps)) / np.sin(angle)
