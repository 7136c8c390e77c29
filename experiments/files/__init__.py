"""Reads and writes tables of samples as users have them."""
