"""A rig's processes: which they are, and how they start and stop."""
