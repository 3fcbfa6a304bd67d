"""Export to LeRobot's dataset formats, without lerobot."""
