"""The Dobot CR5 rig: one arm, and one Orbbec camera."""
