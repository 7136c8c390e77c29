"""Forecasts of deck motion from its past."""

from predictors.forecast.base import Forecasts, Predictor, Range, Task
from predictors.forecast.registry import make_predictor, predictor_class, predictor_names
from predictors.forecast.resampling import Resampled, at_rate, fit_to_task

__all__ = [
    "Forecasts",
    "Predictor",
    "Range",
    "Resampled",
    "Task",
    "at_rate",
    "fit_to_task",
    "make_predictor",
    "predictor_class",
    "predictor_names",
]
