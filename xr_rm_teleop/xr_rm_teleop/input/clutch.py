"""From the hand's motion since Grip was pressed to a TCP target."""

import math

import numpy as np

from xr_rm_teleop.control.geometry import Array, Pose, from_rpy_deg
from xr_rm_teleop.settings import TeleopSettings

MAX_LEAD_M, MAX_LEAD_RAD = 0.03, math.radians(10)

# The headset has x right, y up and z backward. The operator has x forward, y left and z up.
_OPERATOR_FROM_HEADSET = np.array([[0.0, 0.0, -1.0], [-1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])


def base_from_headset(settings: TeleopSettings, heading_deg: float) -> Array:
    """`heading_deg` is that of the operator's forward in the headset's frame."""
    world_from_base = from_rpy_deg(*settings.mounting_rpy_deg)
    world_from_operator = from_rpy_deg(0, 0, settings.forward_yaw_deg - heading_deg)
    rotation: Array = world_from_base.T @ world_from_operator @ _OPERATOR_FROM_HEADSET
    return rotation


class Clutch:
    """One press of Grip. Translation and rotation are both applied about the world's axes, not the tool's."""

    def __init__(self, hand: Pose, tcp: Pose, base_from_headset: Array, position_scale: float) -> None:
        self._axes, self._scale = base_from_headset, position_scale
        self._engage(hand, tcp)

    def target(self, hand: Pose, commanded: Pose) -> Pose:
        """No further from `commanded` than the greatest lead. Hand motion past that is dropped: the clutch slips.

        The lead is over the command, not the feedback, so that an arm's lag does not make it slip.
        """
        target = Pose(
            self._tcp_start + self._scale * (self._axes @ (hand.position - self._hand_start)),
            self._axes @ hand.rotation @ self._tcp_in_hand,
        )
        if (near := commanded.toward(target, MAX_LEAD_M, MAX_LEAD_RAD)) is not target:
            self._engage(hand, near)
        return near

    def _engage(self, hand: Pose, tcp: Pose) -> None:
        self._hand_start, self._tcp_start = hand.position, tcp.position
        self._tcp_in_hand = hand.rotation.T @ self._axes.T @ tcp.rotation
