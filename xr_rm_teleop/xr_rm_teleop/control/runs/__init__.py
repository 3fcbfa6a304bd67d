"""Runs, in which a replay or a policy drives the arm."""
