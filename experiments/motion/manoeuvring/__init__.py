"""A twin-screw ship that manoeuvres in wind and current, and its navigation log."""

from experiments.motion.manoeuvring.voyage import ManoeuvreSettings, simulate

__all__ = ["ManoeuvreSettings", "simulate"]
