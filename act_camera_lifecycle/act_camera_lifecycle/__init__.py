"""Camera lifecycle node, drivers and frame buffer."""
