"""Forecasts of deck motion from its past."""

from predictors.forecast.base import Forecasts, Predictor, Range, Task
from predictors.forecast.conformance import Check, check_predictor
from predictors.forecast.failures import MissingChannels, describe_failure
from predictors.forecast.limit import forecast_limit
from predictors.forecast.registry import make_predictor, predictor_class, predictor_names
from predictors.forecast.resampling import Resampled, at_rate, fit_to_task

__all__ = [
    "Check",
    "Forecasts",
    "MissingChannels",
    "Predictor",
    "Range",
    "Resampled",
    "Task",
    "at_rate",
    "check_predictor",
    "describe_failure",
    "fit_to_task",
    "forecast_limit",
    "make_predictor",
    "predictor_class",
    "predictor_names",
]
