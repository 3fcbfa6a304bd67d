"""Which Python runs the nodes. Only the standard library: this runs in ROS's own Python."""
