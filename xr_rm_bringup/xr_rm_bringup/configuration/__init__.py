"""Reading and checking a rig's settings files."""
