"""Replay, the OpenPI client and the reference server. They only produce action chunks."""
