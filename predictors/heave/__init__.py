"""Heave, roll and pitch from sensors on the deck."""
