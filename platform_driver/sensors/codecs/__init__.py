"""Sensors' wire formats, both ways. Nothing here touches a port or a clock."""
