"""Quiet windows for landing and lifting. Everything here is at full scale."""

from predictors.quiet.tally import Tally
from predictors.quiet.watch import Calls, Watch
from predictors.quiet.window import CHANNELS, LIMITS, PRESETS, Window

__all__ = ["CHANNELS", "LIMITS", "PRESETS", "Calls", "Tally", "Watch", "Window"]
