"""For the person at the rig. Nothing here is in the control path."""
