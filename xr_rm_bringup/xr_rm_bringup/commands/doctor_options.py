"""The options that answer the questions of `act doctor --init`."""

ANSWERS = {
    "--address": ("IP", "the arm controller's address; it is never searched for"),
    "--mounting": ("'R P Y'", "the base's roll, pitch and yaw in degrees"),
    "--gripper": ("MODEL", "such as dh_ag95, or none"),
    "--tool-voltage": ("V", "the gripper's supply, such as 24; or keep, to leave it as it is"),
    "--tool-length": ("M", "from the flange to the TCP, in metres"),
    "--workspace-min": ("'X Y Z'", "the box's lowest corner, in metres in the base frame"),
    "--workspace-max": ("'X Y Z'", "its highest corner"),
    "--task": ("NAME", "the task's folder"),
}
"""Each option's placeholder and help text."""
PORTS = ("--port", "--motion-port", "--feedback-port")
INIT_OPTIONS = (*ANSWERS, *PORTS, "--camera")
