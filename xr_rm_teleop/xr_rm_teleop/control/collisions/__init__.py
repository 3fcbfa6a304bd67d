"""Keeps the whole arm clear of obstacles, of its mounting surface and of itself."""
