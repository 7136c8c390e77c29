"""IMUs, marine units and lasers: their settings, wire formats and drivers."""
