"""The rig in ROS's standard topics, for RViz, Foxglove and tf listeners."""
