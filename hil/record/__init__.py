"""run.mcap: everything needed to score a run again, and to repeat it."""
