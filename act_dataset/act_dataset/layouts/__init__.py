"""Which datasets and attributes an episode file holds."""
