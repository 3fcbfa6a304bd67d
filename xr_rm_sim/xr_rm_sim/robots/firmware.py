"""What every emulated controller does between its protocol and its motors. No sockets; handed the time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

from xr_rm_sim.faults import ArmFaults
from xr_rm_sim.robots.gripper import ModbusGripper
from xr_rm_sim.robots.servo import ArmState, Joints, Plant, Servo, clamp

MAX_SPEED_RAD_S = math.radians(180)

_MAX_JUMP_RAD = math.radians(10)


class Ignored(Exception):
    """A request that has no effect. The text says why."""


class Firmware(ABC):
    stream_period_s: float
    """Targets that a busy host delivers in a burst are judged as if they had come this far apart."""

    def __init__(self, joints_rad: Sequence[float], lag_s: float, plant: Plant, now_s: float) -> None:
        self.faults = ArmFaults()
        self.gripper = ModbusGripper(opening=0.5)
        self.measured = ArmState(tuple(joints_rad), self.gripper.opening)
        self._lag_s, self._plant = lag_s, plant
        self._servo = Servo(joints_rad, MAX_SPEED_RAD_S, now_s)
        self._target, self._target_s = self._servo.position, -math.inf
        self._speeds_rad_s = [0.0] * len(joints_rad)
        self._sag_rad = 0.0
        self._emergency_stop = False
        self._time_s = now_s

    @property
    @abstractmethod
    def limits_deg(self) -> Sequence[float]:
        """How far each joint may turn, either way."""

    @property
    def _halted(self) -> bool:
        return bool(self._emergency_stop or self.faults.system_error or self.faults.disabled_joint)

    def advance(self, now_s: float) -> None:
        step_s, self._time_s = now_s - self._time_s, now_s
        faults, before = self.faults, self._servo.position
        if self._halted:
            self._stop()
        self._servo.advance(now_s, self._lag_s if faults.lag_s is None else faults.lag_s, frozen=faults.stuck)
        self._speeds_rad_s = [(b - a) / max(step_s, 1e-6) for a, b in zip(before, self._servo.position, strict=True)]
        self._sag_rad += clamp(faults.sag_rad - self._sag_rad, 0.5 * step_s)
        self.gripper.advance(step_s, powered=not faults.tool_power_off, unresponsive=faults.gripper_unresponsive)
        joints_rad = tuple(angle + self._sag_rad for angle in self._servo.position)
        self.measured = self._plant.follow(ArmState(joints_rad, self.gripper.opening))

    def _stop(self) -> None:
        self._servo.stop()
        self._target = self._servo.position

    def _set_faults(self, **changes: object) -> None:
        self.faults = self.faults.model_copy(update=changes)

    def _accept_streamed_target(self, target: Joints, now_s: float) -> None:
        allowed = min(_MAX_JUMP_RAD, MAX_SPEED_RAD_S * max(now_s - self._target_s, self.stream_period_s))
        self._accept_target(target, allowed)
        self._target_s = now_s

    def _accept_target(self, target: Joints, allowed_jump_rad: float = math.inf) -> None:
        """Make this the newest target, unless it cannot be followed."""
        if self._halted:
            raise Ignored("the arm is halted")
        for joint, (new, old, limit_deg) in enumerate(zip(target, self._target, self.limits_deg, strict=True), 1):
            if abs(new - old) > allowed_jump_rad:
                jump_deg, allowed_deg = math.degrees(abs(new - old)), math.degrees(allowed_jump_rad)
                raise Ignored(f"joint {joint} jumps {jump_deg:.2f} degrees, limit {allowed_deg:.2f}")
            if abs(new) > max(math.radians(limit_deg), abs(old)) + 1e-4:
                raise Ignored(f"joint {joint} at {math.degrees(new):.2f} degrees, limit {limit_deg}")
        self._target = target
