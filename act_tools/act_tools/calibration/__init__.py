"""Camera intrinsics and hand-eye calibration from a printed board."""
