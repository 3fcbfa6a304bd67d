"""What the emulated controllers share, and a folder for each robot."""
