"""The RealMan RM75."""
