"""Which episodes train: their marks, their identity, how their files are found, and the one rule."""
