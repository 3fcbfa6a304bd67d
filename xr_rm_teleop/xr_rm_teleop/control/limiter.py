"""The one limiter between every source of targets and the arm.

It plans steps within the speed and acceleration limits, and sends their moving average, which limits jerk.
It takes a step only if the arm could still brake to rest inside the joint limits and the workspace, and with
every link clear of obstacles. Otherwise it brakes, which the step before has shown to be safe.
Steps are per cycle of nominal length: a late cycle makes the motion slower, never the step longer.
"""

import itertools
import math

import numpy as np

from xr_rm_teleop.control.averaging import MovingAverage, pushed
from xr_rm_teleop.control.collisions.avoidance import Avoidance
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
        self._average = MovingAverage(limits.averaging_s / period_s)
        # A pose target leads by a little over the braking distance. Less would cap the speed; more bends the path.
        # By (1) below, that distance is about s / (2 a) + 1 / 2 steps at full speed; 0.6 and 1 add the margin.
        lead_cycles = 0.6 * self._max_step_rad / self._max_change_rad + 1
        self._lead_m = min(self._max_shift_m * lead_cycles, _LONGEST_LEAD_M)
        self._lead_rad = min(self._max_turn_rad * lead_cycles, _LONGEST_LEAD_RAD)
        self.avoidance = Avoidance(settings)
        self.place(np.zeros(len(kinematics.joint_names)))

    def place(self, q: Array) -> None:
        """Start again from rest at `q`. No command is ever past a joint limit, even if the arm is."""
        inside = np.minimum(np.maximum(q, self._kinematics.lower), self._kinematics.upper)
        if largest(inside - q):  # otherwise keep the same array, which the cycle compares by identity
            q = inside
        self.command = self._at(q)  # the last to be sent
        self.planned = self.command  # where the next step starts; the command trails it
        self.rest = q  # where braking would end
        self.tcp_velocity = np.zeros(6)
        self.speed_fraction = 0.0  # the most that the next step can be of any speed limit
        self.lower = np.minimum(self._kinematics.lower + JOINT_MARGIN_RAD, q)
        self.upper = np.maximum(self._kinematics.upper - JOINT_MARGIN_RAD, q)
        self._steps = np.zeros((len(self._average.weights), len(q)))  # of the plan, newest first
        self._speed_fractions = np.zeros(len(self._steps))  # of those steps
        self._workspace = Workspace(self._settings.workspace, self.command.tcp.position)
        self.avoidance.place(q)

    @property
    def moving(self) -> bool:
        return bool(self._steps.any())

    def limit_pose(self, target: Pose) -> Pose:
        """What the QP should aim for: in the workspace and near the plan. `target` itself if it is both."""
        here, workspace = self.planned.tcp, self._workspace
        shift, turn = here.displacement_to(Pose(workspace.into_box(target.position), target.rotation))
        position = here.position + shift * _scale_to(self._lead_m, length(shift))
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
        q, last_step = self.planned.q, self._steps[0]
        remaining = np.minimum(np.maximum(goal, self.lower), self.upper) - q
        if not np.isfinite(goal).all():
            return self.brake()
        distance = largest(remaining)
        wanted = remaining * _scale_to(
            min(self._arrival_step(distance), self._max_step_rad, speed_rad_s * self._period_s), distance
        )
        wanted *= _scale_to(
            _TCP_HEADROOM, self._tcp_speed_fraction(self.planned.tcp, self._kinematics.forward(q + wanted))
        )
        change = wanted - last_step
        step = last_step + change * _scale_to(self._max_change_rad, largest(change))

        planned, steps = self._at(q + step), pushed(self._steps, step)
        rest = q + step * self._steps_to_rest(largest(step))
        commands = self._commands_if_braking(planned, steps)
        if not self._safe(planned, commands, rest, sliding=sliding):
            return self.brake()
        self.rest = rest
        return self._commit(planned, steps, commands[0])

    def brake(self) -> Command:
        """One cycle of the hardest braking that keeps the direction."""
        steps = self._after_braking(self._steps)
        planned = self._at(self.planned.q + steps[0])
        return self._commit(planned, steps, self._at(self._average.position(planned.q, steps)))

    def _commands_if_braking(self, planned: Command, steps: Array) -> list[Command]:
        """This cycle's command and, if braking follows, the others that still average in steps from before it.

        All later ones lie on the straight line along which the plan brakes.
        """
        q = planned.q
        commands = [self._at(self._average.position(q, steps))]
        for _ in range(len(steps) - 2):
            steps = self._after_braking(steps)
            q = q + steps[0]
            commands.append(self._at(self._average.position(q, steps)))
        return commands

    def _safe(self, planned: Command, commands: list[Command], rest: Array, *, sliding: bool) -> bool:
        """The commands are checked as well as the plan: an average cuts corners, and the TCP is not linear in it."""
        kinematics = self._kinematics
        moves = [(self.planned, planned), *itertools.pairwise((self.command, *commands))]
        places = (planned.tcp, *(command.tcp for command in commands), *kinematics.path(planned.q, rest))
        return (
            all(self._tcp_speed_fraction(start.tcp, end.tcp) <= 1 for start, end in moves)
            and largest(np.minimum(np.maximum(rest, self.lower), self.upper) - rest) < 1e-12
            and not kinematics.singularity_on(self.planned.q, rest)
            and not any(kinematics.singularity_on(self.command.q, command.q) for command in commands)
            and not any(self._workspace.wall_crossed(tcp.position, sliding=sliding) for tcp in places)
            and self.avoidance.allows(self.planned.q, planned.q, [command.q for command in commands], rest)
        )

    def _commit(self, planned: Command, steps: Array, command: Command) -> Command:
        self.tcp_velocity = np.concatenate(self.command.tcp.displacement_to(command.tcp)) / self._period_s
        fraction = max(largest(steps[0]) / self._max_step_rad, self._tcp_speed_fraction(self.planned.tcp, planned.tcp))
        self._speed_fractions = pushed(self._speed_fractions, fraction)
        # The next command averages steps that are known, and one that is not. That one is within the speed limits,
        # and adds at most one cycle of acceleration, here on an arm about a metre long.
        more = self._max_change_rad / min(self._max_step_rad, self._max_shift_m, self._max_turn_rad)
        self.speed_fraction = float(self._average.weights @ pushed(self._speed_fractions, min(fraction + more, 1)))
        self.planned, self._steps, self.command = planned, steps, command
        self._workspace.follow(command.tcp.position)
        self.avoidance.follow(command.q)
        return command

    def _at(self, q: Array) -> Command:
        return Command(q, self._kinematics.forward(q))

    def _after_braking(self, steps: Array) -> Array:
        return pushed(steps, steps[0] * (1 - _scale_to(self._max_change_rad, largest(steps[0]))))

    def _tcp_speed_fraction(self, start: Pose, end: Pose) -> float:
        shift_m, turn_rad = start.distance_to(end)
        return max(shift_m / self._max_shift_m, turn_rad / self._max_turn_rad)

    # Braking, for the joint that moves most; the others keep their proportion to it.
    #
    # Let s be this cycle's step and a the largest change of step per cycle (acceleration limit * period^2).
    # The hardest braking gives the steps s, s - a, ..., s - n a, and then rest, where n = floor(s / a).
    # Their sum is the stopping distance:
    #
    #     d(s) = (n + 1) s - a n (n + 1) / 2                                (1)
    #
    # d is continuous and increasing, so it has an inverse. At s = n a it is a n (n + 1) / 2, so for a given d,
    # n is the largest integer with a n (n + 1) / 2 <= d. Solving that quadratic, and then (1) for s:
    #
    #     n = floor((sqrt(1 + 8 d / a) - 1) / 2)                            (2)
    #     s = d / (n + 1) + a n / 2                                         (3)

    def _steps_to_rest(self, step_rad: float) -> float:
        """The stopping distance as a multiple of the step: (1) divided by s."""
        braking_cycles = step_rad // self._max_change_rad
        if not braking_cycles:
            return 1.0
        return (braking_cycles + 1) * (1 - self._max_change_rad * braking_cycles / (2 * step_rad))

    def _arrival_step(self, distance_rad: float) -> float:
        """The step whose stopping distance is exactly `distance_rad`: (2) and (3)."""
        braking_cycles = (math.sqrt(1 + 8 * distance_rad / self._max_change_rad) - 1) // 2
        return distance_rad / (braking_cycles + 1) + self._max_change_rad * braking_cycles / 2


def _scale_to(limit: float, size: float) -> float:
    """The factor that brings `size` within `limit`."""
    return limit / size if size > limit else 1.0
