"""Forecasts of a ship's position. The paper's network is in `predictors.position.lstm`, which needs torch."""

from predictors.position.regression import adaptive
from predictors.position.track import WEATHER, Track, Vectors, dead_reckoning

__all__ = ["WEATHER", "Track", "Vectors", "adaptive", "dead_reckoning"]
