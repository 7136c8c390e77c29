"""The bench: its description, its drivers and the mock that stands in for it."""
