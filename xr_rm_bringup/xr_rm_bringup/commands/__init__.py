"""The `act` commands that load a rig's settings."""
