"""The control cycle: who drives, the inverse kinematics, and the one limiter."""
