"""The closed loop: step, gate, clock, record and telemetry."""
