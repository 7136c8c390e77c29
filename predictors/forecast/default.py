"""The default predictor: a blend of restrained vector autoregressions."""

import numpy as np

from predictors.forecast.base import Task
from predictors.forecast.layout import Layout
from predictors.forecast.learning import BlendLearner
from predictors.forecast.linear import MOST_BOXES, LinearPredictor
from predictors.forecast.regression import Moments, Nested
from predictors.numerics import Array

STEPS_PER_PERIOD = 8
MEMORY_STEPS = 56
HELPER_STEPS = 25
GROWTH = 1.6
SPANS = [1000, 15]
BANDWIDTH = 0.4
# window, all channels, kind, strength
RIVALS = [
    (0, 1, "t", 1),
    (0, 1, "t", 3),
    (0, 0, "t", 1.5),
    (0, 1, "r", 0.1),
    (0, 1, "r", 3),
    (0, 0, "r", 1),
    (1, 1, "t", 2),
    (1, 0, "t", 1.5),
]
DECAY = 2


class Default(LinearPredictor):
    """Learns online from every channel, with nothing to tune."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.reset()

    def learner(self) -> BlendLearner:
        return _Learner(self.task)


class _Learner(BlendLearner):
    def __init__(self, task: Task) -> None:
        self.models, self.steps_per_period = len(RIVALS), STEPS_PER_PERIOD
        super().__init__(task)

    def boxes(self, step: int, room: int) -> list[tuple[int, int, int]]:
        edges = {0, *(step * lag for lag in range(1, min(room, MEMORY_STEPS) + 1))}
        edges |= {round(step / GROWTH**power) for power in range(30)}
        if room > 1:
            edges.add(3 * step // 2)
        ordered = sorted(edges)
        spans = list(zip(ordered, ordered[1:], strict=False))
        boxes = [
            (channel, near, far)
            for near, far in spans
            for channel in range(len(self.task.channels))
            if channel == 0 or far <= HELPER_STEPS * step
        ]
        return boxes[:MOST_BOXES]

    def spans(self, period: float) -> list[float]:
        return [periods * period for periods in SPANS]

    def fit(self, layout: Layout, windows: list[Moments]) -> list[Array]:
        channel, near, far = layout.boxes.T
        lag = (near + far + 1) / 2 / layout.step
        place = np.zeros(len(channel))
        for c in range(layout.channels):
            place[channel == c] = np.log(np.arange(np.sum(channel == c)) + 2)
        near_by = np.exp(-0.5 * ((place[:, None] - place) / BANDWIDTH) ** 2) * (channel[:, None] == channel)
        near_by /= near_by.sum(axis=1, keepdims=True)
        overlap = layout.step / layout.stride
        cache = {}
        models = []
        for window, multi, kind, strength in RIVALS:
            moments = windows[window]
            chosen = np.flatnonzero((channel == 0) | multi)
            if (window, multi) not in cache:
                nested = Nested(moments, chosen)
                used = np.arange(1, len(chosen) + 1)[:, None]
                noise = nested.unexplained() / np.maximum(moments.rows - used - 1, 1e-3)
                t2 = nested.gains**2 / noise
                smooth = near_by[chosen][:, chosen] @ np.minimum(t2, 30 * overlap)
                cache[window, multi] = nested, smooth, t2
            nested, smooth, t2 = cache[window, multi]
            if kind == "t":
                models.append(
                    nested.model(
                        np.maximum(
                            np.maximum(0, 1 - strength * overlap**0.5 / (smooth + 1e-9)),
                            1 - 10 * strength * overlap**0.5 / (t2 + 1e-9),
                        )
                    )
                )
            else:
                inn = np.zeros(layout.channels)
                left = nested.unexplained()[-1]
                for c in range(layout.channels):
                    inn[c] = left[layout.target_channels == c].max()
                penalty = (
                    strength * inn[channel] * (1 + lag) ** DECAY / moments.rows * overlap * layout.step / (far - near)
                    if 0
                    else strength * inn[channel] * (lag + 0.02) ** DECAY / moments.rows * overlap
                )
                models.append(Nested(moments, chosen, penalty[chosen]).model())
        return models
