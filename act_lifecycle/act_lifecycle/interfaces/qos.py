"""Quality-of-service profiles that both ends of a topic must agree on."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

# Best effort, so that no subscriber can hold teleop back; deep, so that a paused one loses nothing.
SAMPLES = QoSProfile(depth=512, reliability=ReliabilityPolicy.BEST_EFFORT)

# A late subscriber gets the current value. Give subscribers LATCHED_READER, so they miss no change.
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATCHED_READER = QoSProfile(depth=32, durability=DurabilityPolicy.TRANSIENT_LOCAL)

# Reliable, since a lost chunk makes the arm pause. Teleop only reads it, so no writer can hold the cycle back.
CHUNKS = QoSProfile(depth=32)

HEALTH = QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT)
