"""A fair contest between predictors, and the search for one's settings."""

from experiments.comparison.contest import Comparison, compare
from experiments.comparison.entrants import BASELINES, Entrant
from experiments.comparison.searching import Search, tune_on
from experiments.sources import Sampling

__all__ = ["BASELINES", "Comparison", "Entrant", "Sampling", "Search", "compare", "tune_on"]
