"""A move to the home pose: a straight line in joint space, checked before it starts."""

import math

import numpy as np

from act_lifecycle.errors import Refusal
from xr_rm_teleop.geometry import Array, largest
from xr_rm_teleop.kinematics import Kinematics
from xr_rm_teleop.settings import TeleopSettings
from xr_rm_teleop.workspace import Workspace

_LATE_CYCLES_FACTOR = 1.25  # a busy computer runs fewer cycles, and the move is slower by as much


class Homing:
    def __init__(self, settings: TeleopSettings, kinematics: Kinematics, start: Array, now_ns: int) -> None:
        """Raises Refusal if the move may not be made."""
        if not settings.home_deg:
            raise Refusal("home_deg is not set; add it to the arm's configuration")
        limits = settings.limits
        self.goal: Array = np.radians(settings.home_deg)
        speed_deg_s = min(limits.homing_speed_deg_s, limits.joint_speed_deg_s)
        self.speed_rad_s = math.radians(speed_deg_s)

        last = kinematics.forward(start)
        workspace = Workspace(settings.workspace, last.position)
        path = list(kinematics.path(start, self.goal))
        planned_s = speed_deg_s / limits.joint_acceleration_deg_s2
        for tcp in path:
            if wall := workspace.wall_crossed(tcp.position):
                place = ", ".join(f"{value:.3f}" for value in tcp.position)
                raise Refusal(f"the way home crosses {wall} at ({place}) m; drive the arm nearer to home first")
            workspace.follow(tcp.position)
            shift_m, turn_rad = last.distance_to(tcp)
            planned_s += max(
                largest(self.goal - start) / len(path) / self.speed_rad_s,
                shift_m / limits.tcp_speed_m_s,
                math.degrees(turn_rad) / limits.tcp_angular_speed_deg_s,
            )
            last = tcp
        self.allowed_s = planned_s * _LATE_CYCLES_FACTOR + limits.homing_timeout_s
        self.deadline_ns = now_ns + int(self.allowed_s * 1e9)
