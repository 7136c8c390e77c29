"""Deck motion from seas, vessels and logs."""
