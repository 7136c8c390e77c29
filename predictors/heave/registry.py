"""The IMU estimators by name."""

import inspect
from typing import Any

from predictors.heave.classical import Integration, PoleZeroFilter, StandardFilter
from predictors.heave.imu import ImuEstimator, ImuSetup

ESTIMATORS: dict[str, type[ImuEstimator]] = {
    "default": PoleZeroFilter,
    "standard": StandardFilter,
    "pole-zero": PoleZeroFilter,
    "integration": Integration,
}


def make_estimator(name: str, setup: ImuSetup, **settings: Any) -> ImuEstimator:
    if name not in ESTIMATORS:
        raise ValueError(f"there is no estimator {name!r}; choose from {', '.join(ESTIMATORS)}")
    known = list(inspect.signature(ESTIMATORS[name]).parameters)[1:]
    for setting in settings:
        if setting not in known:
            raise ValueError(f"the estimator {name!r} has no setting {setting!r}; it has {', '.join(known) or 'none'}")
    return ESTIMATORS[name](setup, **settings)
