"""Forecasts of deck motion from its past."""
