"""Camera intrinsics and hand-eye calibration from a ChArUco board."""
