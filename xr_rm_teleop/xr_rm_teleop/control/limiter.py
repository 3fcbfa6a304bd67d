"""The one limiter between every source of targets and the arm.

It takes a step only if the arm could still brake to rest, within its acceleration limit, inside the joint
limits and the workspace. Otherwise it brakes, which the step before has shown to be safe.
Steps are per cycle of nominal length: a late cycle makes the motion slower, never the step longer.
"""

import math

import numpy as np

from xr_rm_teleop.control.geometry import Array, Pose, from_rotation_vector, largest, length
from xr_rm_teleop.control.kinematics import Kinematics
from xr_rm_teleop.control.workspace import Workspace
from xr_rm_teleop.robots.devices import Command
from xr_rm_teleop.settings import TeleopSettings

# Room for servo overshoot, so that the measured joints stay within their limits too.
JOINT_MARGIN_RAD = math.radians(0.5)
# The QP is linear, so it is given no target further off than this.
_LONGEST_LEAD_M, _LONGEST_LEAD_RAD = 0.05, 0.25
# TCP speed is not linear in the step; aiming a little low keeps the exact check from braking.
_TCP_HEADROOM = 0.99


class Limiter:
    def __init__(self, settings: TeleopSettings, kinematics: Kinematics) -> None:
        limits, period_s = settings.limits, 1 / settings.control_rate_hz
        self._settings, self._kinematics, self._period_s = settings, kinematics, period_s
        self._max_step_rad = math.radians(limits.joint_speed_deg_s) * period_s
        self._max_change_rad = math.radians(limits.joint_acceleration_deg_s2) * period_s**2
        self._max_shift_m = limits.tcp_speed_m_s * period_s
        self._max_turn_rad = math.radians(limits.tcp_angular_speed_deg_s) * period_s
        # A pose target leads by a little over the braking distance. Less would cap the speed; more bends the path.
        lead_cycles = 0.6 * self._max_step_rad / self._max_change_rad + 1
        self._lead_m = min(self._max_shift_m * lead_cycles, _LONGEST_LEAD_M)
        self._lead_rad = min(self._max_turn_rad * lead_cycles, _LONGEST_LEAD_RAD)
        self.place(np.zeros(len(kinematics.joint_names)))

    def place(self, q: Array) -> None:
        """Start again from rest at `q`. No command is ever past a joint limit, even if the arm is."""
        if largest((inside := np.minimum(np.maximum(q, self._kinematics.lower), self._kinematics.upper)) - q):
            q = inside
        self.command = Command(q, self._kinematics.forward(q))
        self.rest = q  # where braking would end
        self.tcp_velocity = np.zeros(6)
        self.speed_fraction = 0.0  # the most that the next step can be of any speed limit
        self.lower = np.minimum(self._kinematics.lower + JOINT_MARGIN_RAD, q)
        self.upper = np.maximum(self._kinematics.upper - JOINT_MARGIN_RAD, q)
        self._step = np.zeros_like(q)
        self._workspace = Workspace(self._settings.workspace, self.command.tcp.position)

    @property
    def moving(self) -> bool:
        return largest(self._step) > 0

    def limit_pose(self, target: Pose) -> Pose:
        """What the QP should aim for: in the workspace and near the last command. `target` itself if it is both."""
        here, workspace = self.command.tcp, self._workspace
        shift, turn = here.displacement_to(Pose(workspace.into_box(target.position), target.rotation))
        position = here.position + shift * _share(self._lead_m, length(shift))
        position = workspace.into_box(workspace.past_cylinder(here.position, position))
        if workspace.wall_crossed(position, sliding=True):  # in a corner between box and cylinder
            position = here.position
        if length(turn) > self._lead_rad:
            return Pose(position, from_rotation_vector(turn * (self._lead_rad / length(turn))) @ here.rotation)
        return target if length(position - target.position) < 1e-9 else Pose(position, target.rotation)

    def toward(self, goal: Array, speed_rad_s: float = math.inf, *, sliding: bool = False) -> Command:
        """One cycle along the straight line to `goal`, slowing so as to stop on it.

        `sliding` is for a goal that was solved from `limit_pose`, and so may run along a wall.
        """
        q = self.command.q
        way = np.minimum(np.maximum(goal, self.lower), self.upper) - q
        if not np.isfinite(goal).all():
            return self.brake()
        distance = largest(way)
        wanted = way * _share(
            min(self._arrival_step(distance), self._max_step_rad, speed_rad_s * self._period_s), distance
        )
        wanted *= _share(_TCP_HEADROOM, self._tcp_speed_fraction(self._kinematics.forward(q + wanted)))
        change = wanted - self._step
        step = self._step + change * _share(self._max_change_rad, largest(change))

        command = Command(q + step, self._kinematics.forward(q + step))
        rest = q + step * self._steps_to_rest(largest(step))
        safe = (
            self._tcp_speed_fraction(command.tcp) <= 1
            and largest(np.minimum(np.maximum(rest, self.lower), self.upper) - rest) < 1e-12
            and not self._kinematics.singularity_on(q, rest)
            and not any(
                self._workspace.wall_crossed(tcp.position, sliding=sliding)
                for tcp in (command.tcp, *self._kinematics.path(command.q, rest))
            )
        )
        if not safe:
            return self.brake()
        self.rest = rest
        return self._take(step, command)

    def brake(self) -> Command:
        """One cycle of the hardest braking that keeps the direction."""
        step = self._step * (1 - _share(self._max_change_rad, largest(self._step)))
        q = self.command.q + step
        return self._take(step, Command(q, self._kinematics.forward(q)))

    def _take(self, step: Array, command: Command) -> Command:
        shift, turn = self.command.tcp.displacement_to(command.tcp)
        self.tcp_velocity = np.concatenate((shift, turn)) / self._period_s
        # One more cycle of acceleration, on an arm about a metre long.
        more = self._max_change_rad
        self.speed_fraction = max(
            (largest(step) + more) / self._max_step_rad,
            (length(shift) + more) / self._max_shift_m,
            (length(turn) + more) / self._max_turn_rad,
        )
        self._step, self.command = step, command
        self._workspace.follow(command.tcp.position)
        return command

    def _tcp_speed_fraction(self, tcp: Pose) -> float:
        shift_m, turn_rad = self.command.tcp.distance_to(tcp)
        return max(shift_m / self._max_shift_m, turn_rad / self._max_turn_rad)

    def _steps_to_rest(self, step_rad: float) -> float:
        """The way covered by this step and the braking after it, as a multiple of the step."""
        braking = step_rad // self._max_change_rad
        return (braking + 1) * (1 - self._max_change_rad * braking / (2 * step_rad)) if braking else 1.0

    def _arrival_step(self, distance_rad: float) -> float:
        """The step whose braking ends after exactly `distance_rad`."""
        braking = (math.sqrt(1 + 8 * distance_rad / self._max_change_rad) - 1) // 2
        return distance_rad / (braking + 1) + self._max_change_rad * braking / 2


def _share(limit: float, size: float) -> float:
    """The factor that brings `size` within `limit`."""
    return limit / size if size > limit else 1.0
