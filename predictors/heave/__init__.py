"""Heave, roll and pitch from sensors on the deck."""

from predictors.heave.base import ESTIMATE_COLUMNS, Estimator
from predictors.heave.direct import MarineUnit, VerticalSensors
from predictors.heave.imu import ImuEstimator, ImuSetup
from predictors.heave.noise import GRADES, AxisNoise, NoiseModel
from predictors.heave.registry import ESTIMATORS, make_estimator

__all__ = [
    "ESTIMATE_COLUMNS",
    "ESTIMATORS",
    "GRADES",
    "AxisNoise",
    "Estimator",
    "ImuEstimator",
    "ImuSetup",
    "MarineUnit",
    "NoiseModel",
    "VerticalSensors",
    "make_estimator",
]
