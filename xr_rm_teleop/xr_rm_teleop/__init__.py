"""Operator input, control cycle, limits, and the arm and gripper drivers."""
