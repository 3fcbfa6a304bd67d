"""The episode file: layouts, writer, store and quality rules. Needs no ROS."""
