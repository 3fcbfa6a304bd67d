"""The recorder's use of the disk."""
