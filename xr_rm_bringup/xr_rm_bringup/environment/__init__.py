"""`act setup`: prepares a Python for the nodes. Only the standard library: this runs in ROS's own Python."""
