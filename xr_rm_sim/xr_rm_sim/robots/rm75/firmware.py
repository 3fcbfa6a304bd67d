"""What an RM75 controller does with each request. No sockets; handed the time."""

import math
from collections.abc import Sequence

from xr_rm_sim.robots.firmware import Firmware, Ignored
from xr_rm_sim.robots.rm75 import wire
from xr_rm_sim.robots.rm75.wire import Message
from xr_rm_sim.robots.servo import Plant

MODBUS_WRITES = ("write_single_register", "write_registers", "write_modbus_rtu_registers")
MODBUS_READS = ("read_holding_registers", "read_multiple_holding_registers", "read_modbus_rtu_holding_registers")

_TOOL_PORT = 1
_24_V = 3
_MODBUS_OPENING_S = 0.2


class Rm75Firmware(Firmware):
    stream_period_s = 1 / 90

    def __init__(
        self, joints_rad: Sequence[float], generation: int, variant: str, lag_s: float, plant: Plant, now_s: float
    ) -> None:
        super().__init__(joints_rad, lag_s, plant, now_s)
        self.push: Message = {"cycle": 1, "enable": False, "port": 8089, "ip": "127.0.0.1"}
        self._voltage_type = _24_V
        self._generation, self._variant = generation, variant
        self._modbus_open_s = math.inf

    @property
    def limits_deg(self) -> Sequence[float]:
        return wire.limits_deg(self.faults)

    def feedback(self) -> Message:
        return wire.feedback(self.measured.joints_rad, self._speeds_rad_s, self._variant, self.faults)

    def handle(self, request: Message, now_s: float) -> Message | None:
        """Carry out a request and return its reply, if it has one."""
        command = request["command"]
        if command == "movej_canfd":
            self._follow(request["joint"], now_s)
            return None
        return self._report(command) or {"command": command, **self._apply(command, request, now_s)}

    def _report(self, command: str) -> Message | None:
        joints = wire.millidegrees(self.measured.joints_rad)
        match command:
            case "get_arm_current_trajectory":
                return {"state": "arm_current_trajectory", "type": "none", "data": joints}
            case "get_realtime_push":
                return {"command": command, "force_coordinate": -1, "custom": {}, **self.push}
            case "get_joint_degree":
                return {"state": "joint_degree", "joint": joints}
            case "get_current_arm_state":
                flange = wire.waypoint(self.measured.joints_rad, self._variant)
                state = {"joint": joints, "pose": flange["position"] + flange["euler"], "err": wire.errors(self.faults)}
                return {"state": "current_arm_state", "arm_state": state}
            case "get_tool_voltage":
                voltage_type = 0 if self.faults.tool_power_off else self._voltage_type
                return {"state": "tool_voltage_state", "voltage_type": voltage_type}
        return wire.description(self._generation, self._variant, self.faults).get(command)

    def _apply(self, command: str, request: Message, now_s: float) -> Message:
        match command:
            case "set_arm_slow_stop" | "set_arm_stop":
                if accepted := not (self._halted or self.faults.stop_refused):
                    self._stop()
                return {command.removeprefix("set_"): accepted}
            case "set_arm_emergency_stop":
                self._emergency_stop = bool(request["emergency_stop"])
                return {"state": True, "set_state": True}
            case "clear_system_err":
                self._set_faults(system_error=0)
                return {"clear_state": True}
            case "set_tool_voltage":
                self._voltage_type = request["voltage_type"]
                self._set_faults(tool_power_off=not self._voltage_type)
                return {"state": True}
            case "set_realtime_push":
                push = {key: type(old)(request.get(key, old)) for key, old in self.push.items()}
                # The emulator sends to this machine only.
                allowed = push["ip"] == "127.0.0.1" and push["cycle"] > 0 and 0 < push["port"] < 65536
                if allowed:
                    self.push = push
                return {"state": allowed}
            case "set_modbus_mode":
                if request["port"] == _TOOL_PORT:
                    self._modbus_open_s = now_s + _MODBUS_OPENING_S
                return {"set_state": True}
            case "set_tool_rs485_mode":
                self._modbus_open_s = now_s + _MODBUS_OPENING_S if request["mode"] == 0 else math.inf
                return {"set_state": True}
            case _ if command in MODBUS_WRITES + MODBUS_READS:
                return self._modbus(command, request, now_s)
        raise Ignored("not emulated")

    def _follow(self, millidegrees: list[int], now_s: float) -> None:
        self._accept_streamed_target(tuple(math.radians(value / 1000) for value in millidegrees), now_s)
        self._servo.command(self._target, now_s)

    def _modbus(self, command: str, request: Message, now_s: float) -> Message:
        on_tool_port = request.get("port", request.get("type")) == _TOOL_PORT
        if self.faults.modbus_fails or not (now_s >= self._modbus_open_s and on_tool_port and self.gripper.answers):
            return {"write_state" if command in MODBUS_WRITES else "read_state": False}
        if command in MODBUS_WRITES:
            return {"write_state": self.gripper.write(request["address"], written_values(request))}
        values = self.gripper.read(request["address"], min(request.get("num", 1), 125), self.measured.opening)
        if command == "read_multiple_holding_registers":
            values = [byte for value in values for byte in divmod(value, 256)]
        return {"data": values[0] if command == "read_holding_registers" else values}


def written_values(request: Message) -> list[int]:
    """One value a register, whichever generation's write this is."""
    data = request["data"]
    if request["command"] == "write_registers":
        return [(high & 0xFF) << 8 | low & 0xFF for high, low in zip(data[::2], data[1::2], strict=True)]
    return [int(value) for value in (data if isinstance(data, list) else [data])]
