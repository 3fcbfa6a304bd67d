"""The ROS nodes, topics and services. They only translate."""
