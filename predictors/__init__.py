"""Heave estimators and motion predictors: pure numerics on plain arrays."""
