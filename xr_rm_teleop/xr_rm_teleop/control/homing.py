"""A slow move, home or to where a run starts: a straight line in joint space, checked before it starts."""

import math

import numpy as np

from act_lifecycle.errors import Refusal
from act_lifecycle.interfaces.codes import Source
from xr_rm_teleop.control.faults.following import SETTLED_RAD
from xr_rm_teleop.control.geometry import Array, largest
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.limiter import JOINT_MARGIN_RAD, Limiter
from xr_rm_teleop.control.request import Request
from xr_rm_teleop.control.workspace import Workspace
from xr_rm_teleop.settings import TeleopSettings

_LATE_CYCLES_FACTOR = 1.25  # a busy computer runs fewer cycles, and the move is slower by as much


class Homing:
    def __init__(
        self, settings: TeleopSettings, kinematics: Kinematics, limiter: Limiter, now_ns: int, goal: Array | None = None
    ) -> None:
        """Raises Refusal if the move may not be made."""
        if goal is None and not settings.home_deg:
            raise Refusal("home_deg is not set; add it to the arm's configuration")
        limits, start = settings.limits, limiter.rest
        where = "home" if goal is None else "to the goal"
        wanted = np.radians(settings.home_deg) if goal is None else goal
        self.goal: Array = np.clip(wanted, kinematics.lower + JOINT_MARGIN_RAD, kinematics.upper - JOINT_MARGIN_RAD)
        if largest(wanted - self.goal) > 2 * JOINT_MARGIN_RAD:
            raise Refusal(
                f"the goal is past the limit of {kinematics.joint_names[np.abs(wanted - self.goal).argmax()]}"
            )
        if singularity := kinematics.singularity_on(start, self.goal):
            raise Refusal(f"the way {where} meets {singularity}; jog the arm past it with the teach pendant")
        speed_deg_s = min(limits.homing_speed_deg_s, limits.joint_speed_deg_s)
        self.speed_rad_s = math.radians(speed_deg_s)

        last = kinematics.forward(start)
        workspace = Workspace(settings.workspace, last.position)
        path = list(kinematics.path(start, self.goal))
        planned_s = speed_deg_s / limits.joint_acceleration_deg_s2 + limits.averaging_s
        for tcp in path:
            if wall := workspace.wall_crossed(tcp.position):
                place = ", ".join(f"{value:.3f}" for value in tcp.position)
                raise Refusal(f"the way {where} crosses {wall} at ({place}) m; drive the arm nearer first")
            workspace.follow(tcp.position)
            shift_m, turn_rad = last.distance_to(tcp)
            planned_s += max(
                largest(self.goal - start) / len(path) / self.speed_rad_s,
                shift_m / limits.tcp_speed_m_s,
                math.degrees(turn_rad) / limits.tcp_angular_speed_deg_s,
            )
            last = tcp
        if obstacle := limiter.avoidance.obstacle_on(start, self.goal):
            raise Refusal(f"on the way {where} {obstacle}; drive the arm past it first")
        self.allowed_s = planned_s * _LATE_CYCLES_FACTOR + limits.homing_timeout_s
        self.deadline_ns = now_ns + int(self.allowed_s * 1e9)

    def request(self, q_command: Array, q_actual: Array, now_ns: int) -> tuple[Request, str]:
        """A request with no target ends the move. With it comes the problem, or nothing if the arm has arrived."""
        off_rad = largest(self.goal - q_actual)
        if largest(self.goal - q_command) < 1e-9 and off_rad <= SETTLED_RAD:
            return Request(), ""
        if now_ns > self.deadline_ns:
            late = f"still {math.degrees(off_rad):.1f} degrees away after {self.allowed_s:.1f} s"
            return Request(stop=True), f"{late}; see whether the arm is blocked"
        return Request(Source.HOMING, self.goal, self.speed_rad_s), ""
