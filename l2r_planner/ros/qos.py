"""Queues. All but the last are reliable."""

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

NEWEST = QoSProfile(depth=1)
"""For a stage that must never work on an old frame."""
STREAM = QoSProfile(depth=20)
"""For publishers, and for inputs that are joined."""
RECORD = QoSProfile(depth=500)
"""For readers that must not lose a step when they fall behind."""
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LOSSY = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)
"""For what is asked for again if it is lost."""
