"""What to run and what it showed."""
