"""Commands that do for the rig's nodes what `ros2` does, on either build of ROS."""
