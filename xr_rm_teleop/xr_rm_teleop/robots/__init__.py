"""What teleop needs of an arm and a gripper, and a folder for each robot."""
