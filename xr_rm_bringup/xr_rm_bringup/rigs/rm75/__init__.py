"""The RealMan RM75 rig: one or two arms, and two RealSense cameras."""
