"""The emulated CR5."""
