"""What a CR5 controller does with each request. No sockets; handed the time."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from xr_rm_sim.robots.cr5 import kinematics, wire
from xr_rm_sim.robots.cr5.wire import Rejected, Request
from xr_rm_sim.robots.firmware import MAX_SPEED_RAD_S, Firmware, Ignored
from xr_rm_sim.robots.servo import Joints, Plant

STREAMED = ("ServoP", "ServoJ")
MOVES = (*STREAMED, "MovJ", "JointMovJ")
MODBUS_CALLS = ("GetHoldRegs", "SetHoldRegs")

_COMMANDS = (
    *MOVES,
    *MODBUS_CALLS,
    *("EnableRobot", "DisableRobot", "ClearError", "ResetRobot", "Stop", "EmergencyStop", "SpeedFactor", "Sync"),
    "Continue",
    *("RobotMode", "GetErrorID", "GetAngle", "GetPose", "User", "Tool", "SetTool", "ModbusCreate", "ModbusClose"),
)
_NOT_IN_GENERATION = {3: ("Stop",), 4: ("ResetRobot", "JointMovJ", "Sync")}
_DEFAULT_SPEED_PERCENT = 50
_MAX_QUEUED_MOVES = 256
_MASTERS = 5
_GRIPPER = ["127.0.0.1", 60000, 1]  # The tool's RS-485 port as the controller sees it, and the slave there.
_SERVO_ALARM = 0x1010
_EMERGENCY_STOP_ALARM = 0x3000


@dataclass(frozen=True)
class _Move:
    goal: Joints
    duration_s: float
    eased: bool


class Cr5Firmware(Firmware):
    stream_period_s = 0.03

    def __init__(self, joints_rad: Sequence[float], generation: int, lag_s: float, plant: Plant, now_s: float) -> None:
        super().__init__(joints_rad, lag_s, plant, now_s)
        self.generation = generation
        self.masters: dict[int, bool] = {}
        """The open Modbus masters, and whether each leads to the gripper."""
        self._names = {name.lower(): name for name in _COMMANDS if name not in _NOT_IN_GENERATION[generation]}
        self.enabled = False
        self._speed_percent = _DEFAULT_SPEED_PERCENT
        self._tools, self._tool = [np.eye(4)] * 10, 0
        self._moves: deque[_Move] = deque()
        self._move_from = self._planned = self._target
        self._move_start_s = now_s
        self._stopped_by_alarm = False

    @property
    def limits_deg(self) -> Sequence[float]:
        return (360, 360, 160, 360, 360, 360)

    @property
    def _queue_runs(self) -> bool:
        return not (self._stopped_by_alarm or self.faults.queue_stopped)

    @property
    def target_rad(self) -> Joints:
        """Where the last accepted motion ends."""
        return self._target

    @property
    def mode(self) -> int:
        if self._halted:
            return wire.ALARM
        if not self.enabled:
            return wire.DISABLED
        return wire.RUNNING if (self._moves and self._queue_runs) or not self._servo.arrived else wire.IDLE

    def name_of(self, request: Request) -> str:
        """As the protocol spells it; requests may use any letter case."""
        return self._names.get(request.name.lower(), request.name)

    def advance(self, now_s: float) -> None:
        self.enabled &= not self._halted
        self._stopped_by_alarm |= self._halted
        self._plan(now_s)
        super().advance(now_s)

    def feedback(self, unix_s: float) -> bytearray:
        return wire.feedback(
            mode=self.mode,
            unix_s=unix_s,
            tool_index=self._tool,
            queue_runs=self._queue_runs,
            payload_kg=self.faults.payload_kg,
            target_rad=self._planned,
            actual_rad=self.measured.joints_rad,
            speeds_rad_s=self._speeds_rad_s,
            target=self._tool_frame(self._planned),
            actual=self._tool_frame(self.measured.joints_rad),
        )

    def handle(self, request: Request, now_s: float, *, on_motion_port: bool) -> Sequence[object]:
        """Carry out a request and return its reply's values."""
        name = self._names.get(request.name.lower())
        if name is None:
            raise Rejected(wire.UNKNOWN_COMMAND, "not emulated")
        if self.generation == 3 and on_motion_port != (name in (*MOVES, "Sync")):
            raise Rejected(wire.UNKNOWN_COMMAND, "sent to the wrong port")
        match name:
            case "RobotMode":
                return [self.mode]
            case "GetErrorID":
                own = [
                    code for code in (self.faults.system_error, self._emergency_stop * _EMERGENCY_STOP_ALARM) if code
                ]
                return [[own, *([_SERVO_ALARM] * (joint == self.faults.disabled_joint) for joint in range(1, 7))]]
            case "GetAngle":
                return [math.degrees(angle) for angle in self.measured.joints_rad]
            case "GetPose":
                return kinematics.pose_of(self._tool_frame(self.measured.joints_rad))
            case "ModbusCreate":
                return [self._open_master(request)]
            case _ if name in MODBUS_CALLS:
                return self._modbus(name, request)
            case _ if name in MOVES:
                self._move(name, request, now_s)
            case _:
                self._apply(name, request)
        return []

    def _apply(self, name: str, request: Request) -> None:
        match name:
            case "EnableRobot":
                request.expect(0, 1, 4)
                if self._halted:
                    raise Ignored("the arm is halted")
                if self._queue_runs:
                    self._stop()
                self.enabled, self._speed_percent = True, _DEFAULT_SPEED_PERCENT
            case "DisableRobot" | "EmergencyStop":
                self._stop()
                self.enabled = False
                self._emergency_stop |= name == "EmergencyStop"
            case "ClearError":
                self.enabled &= not self._halted
                self._stopped_by_alarm |= self._halted
                self._emergency_stop = False
                self._set_faults(system_error=0)
            case "Continue":
                if not self.enabled:
                    raise Ignored("the arm is not enabled")
                self._stopped_by_alarm = False
                self._set_faults(queue_stopped=False)
            case "ResetRobot" | "Stop":
                if self.faults.stop_refused:
                    raise Ignored("stops are refused")
                self._stop()
            case "SpeedFactor":
                self._speed_percent = request.integer(0, 1, 100)
            case "User":
                request.integer(0, 0, 0)
            case "Tool":
                self._tool = request.integer(0, 0, 9)
            case "SetTool":
                self._tools[request.integer(0, 1, 9)] = kinematics.frame_of(request.six(first=1))
            case "ModbusClose":
                del self.masters[self._master(request)]

    def _stop(self) -> None:
        super()._stop()
        self._moves.clear()
        self._planned = self._target

    def _tool_frame(self, joints_rad: Joints) -> kinematics.Frame:
        return kinematics.flange(joints_rad) @ self._tools[self._tool]

    def _move(self, name: str, request: Request, now_s: float) -> None:
        values, before = request.six(), self._target
        if not self.enabled:
            raise Ignored("the arm is halted" if self._halted else "the arm is not enabled")
        goal: Joints | None = tuple(map(math.radians, values))
        if name in ("ServoP", "MovJ"):
            goal = kinematics.solve(kinematics.frame_of(values) @ np.linalg.inv(self._tools[self._tool]), before)
        if goal is None:
            raise Ignored("the pose is out of reach")
        if len(self._moves) >= _MAX_QUEUED_MOVES:
            raise Ignored("the motion queue is full")
        if name in STREAMED:
            self._accept_streamed_target(goal, now_s)
            if self._queue_runs:
                self._plan(now_s)
                self._moves.clear()
            move = _Move(goal, self.stream_period_s, eased=False)
        else:
            percent = request.options.get("speedj", 100)
            if isinstance(percent, str) or not 1 <= percent <= 100:
                raise Ignored(f"SpeedJ is {percent!r:.40}, need 1 to 100")
            self._accept_target(goal)
            peak_rad_s = MAX_SPEED_RAD_S * self._speed_percent / 100 * percent / 100
            move = _Move(goal, max(1.5 * np.abs(np.subtract(goal, before)).max() / peak_rad_s, 0.1), eased=True)
        if not self._moves:
            self._move_from, self._move_start_s = self._planned, now_s
        self._moves.append(move)

    def _plan(self, now_s: float) -> None:
        """Lead the servos along the queued moves."""
        if not self._queue_runs:
            self._move_from, self._move_start_s = self._planned, now_s
            return
        while self._moves:
            move = self._moves[0]
            phase = min((now_s - self._move_start_s) / move.duration_s, 1.0)
            share = phase * phase * (3 - 2 * phase) if move.eased else phase
            self._planned = tuple(a + share * (b - a) for a, b in zip(self._move_from, move.goal, strict=True))
            self._servo.command(self._planned, now_s)
            if phase < 1:
                return
            self._moves.popleft()
            self._move_from, self._move_start_s = move.goal, self._move_start_s + move.duration_s

    def _open_master(self, request: Request) -> int:
        request.expect(3, 4)
        index = next((index for index in range(_MASTERS) if index not in self.masters), None)
        if index is None:
            raise Ignored(f"all {_MASTERS} Modbus masters are open")
        self.masters[index] = request.arguments[:3] == _GRIPPER
        return index

    def _master(self, request: Request) -> int:
        if (index := request.integer(0, 0, _MASTERS - 1)) not in self.masters:
            raise Ignored(f"Modbus master {index} is not open")
        return index

    def _modbus(self, name: str, request: Request) -> list[int]:
        master, address, count = self._master(request), request.integer(1, 0, 0xFFFF), request.integer(2, 1, 4)
        values = [request.integer(3 + index, 0, 0xFFFF) for index in range(count if name == "SetHoldRegs" else 0)]
        if request.arguments[3 + len(values) :] != ["U16"]:
            request.expect(3 + len(values))
        if self.faults.modbus_fails or not (self.masters[master] and self.gripper.answers):
            raise Ignored("no Modbus slave answers")
        if not values:
            return self.gripper.read(address, count, self.measured.opening)
        if not self.gripper.write(address, values):
            raise Ignored("no Modbus slave answers")
        return []
