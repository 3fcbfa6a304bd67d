"""The codes that the rig's messages carry. No ROS import, so that the rules can use them."""

import enum

UNLOADED = "unloaded"
"""The state in the heartbeat that a container sends for a node that a person has unloaded."""


class Source(enum.IntEnum):
    """Who drives the arm in a control cycle. Episode files store these values."""

    NONE = 0
    OPERATOR = 1
    REPLAY = 2
    POLICY = 3
    HOMING = 4


class RecorderCommand(enum.IntEnum):
    """The values of the recorder's command topic."""

    DISCARD = 0
    START = 1
    SAVE = 2
    START_ROLLOUT = 3
    SAVE_SUCCESS = 4
    SAVE_FAILURE = 5
