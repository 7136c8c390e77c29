"""What every predictor takes and gives."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from predictors.background import Background
from predictors.numerics import Array


@dataclass(frozen=True)
class Task:
    """Forecast the first of `channels`, sampled evenly at `rate_hz`, at each horizon."""

    rate_hz: float
    horizons_s: tuple[float, ...]
    channels: tuple[str, ...] = ("heave_m",)
    seed: int = 0


class Forecasts(NamedTuple):
    """A row per sample and a column per horizon; NaN during warm-up."""

    value: Array
    spread: Array


class Predictor(ABC):
    """Sees one sample at a time, and never the future."""

    bounded_cost: ClassVar[bool] = False
    """Whether it may run inside the control step; all others run in a worker."""

    background: Background | None = None

    def __init__(self, task: Task) -> None:
        self.task = task

    @abstractmethod
    def observe(self, sample: Array) -> None:
        """Take the newest sample: one value for each of the task's channels."""

    @abstractmethod
    def forecast(self) -> Array:
        """The first channel at each horizon after the newest sample; NaN during warm-up."""

    def spread(self) -> Array:
        """Half the width of the 90 % interval at each horizon; NaN where there is none."""
        return np.full(len(self.task.horizons_s), np.nan)

    def run(self, samples: Array) -> Forecasts:
        """Observe each row in turn and keep what was forecast after it."""
        value, spread = np.empty((2, len(samples), len(self.task.horizons_s)))
        for index, sample in enumerate(samples):
            self.observe(sample)
            value[index], spread[index] = self.forecast(), self.spread()
        return Forecasts(value, spread)
