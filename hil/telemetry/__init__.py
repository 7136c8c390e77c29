"""What a run says over MQTT."""
