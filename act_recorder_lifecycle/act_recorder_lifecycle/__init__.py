"""Recorder lifecycle node: buttons, episode states and alignment."""
