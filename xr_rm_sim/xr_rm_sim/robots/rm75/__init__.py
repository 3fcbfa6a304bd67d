"""The emulated RM75."""
