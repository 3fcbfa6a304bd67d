"""`act replay`."""
