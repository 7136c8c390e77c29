"""Heave, roll and pitch from sensors on the deck."""

from predictors.heave.aided import LaserAidedEstimator
from predictors.heave.base import ESTIMATE_COLUMNS, Estimator
from predictors.heave.direct import MarineUnit, VerticalSensors
from predictors.heave.imu import ImuEstimator, ImuSetup
from predictors.heave.noise import GRADES, GRAVITY_MPS2, AxisNoise, Noise, NoiseModel
from predictors.heave.registry import ESTIMATORS, make_estimator
from predictors.heave.rest import noise_from_rest

__all__ = [
    "ESTIMATE_COLUMNS",
    "ESTIMATORS",
    "GRADES",
    "GRAVITY_MPS2",
    "AxisNoise",
    "Estimator",
    "ImuEstimator",
    "ImuSetup",
    "LaserAidedEstimator",
    "MarineUnit",
    "Noise",
    "NoiseModel",
    "VerticalSensors",
    "make_estimator",
    "noise_from_rest",
]
