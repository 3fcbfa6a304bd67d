"""The rig, for `ros2 launch`."""
