"""Whether the cameras and the start pose stayed the same from episode to episode."""
