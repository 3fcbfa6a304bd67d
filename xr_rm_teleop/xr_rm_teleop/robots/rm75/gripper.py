"""A Modbus gripper on the RM75's tool connector.

Controller generations 3 and 4 have different calls, and one meant for the other deadlocks the SDK.
"""

import time
from collections.abc import Callable
from typing import Any

from Robotic_Arm import rm_robot_interface as sdk

from xr_rm_teleop.robots.devices import GripperError
from xr_rm_teleop.robots.gripper_maps import Write
from xr_rm_teleop.robots.gripper_settings import GripperSettings
from xr_rm_teleop.robots.rm75.arm import RealManArm

_TOOL_PORT = 1
_RTU_MASTER = 0
_MODBUS_TIMEOUT_100_MS = 5
_VOLTAGE_TYPES = {12: 2, 24: 3}
_READY_S = 8.0
_NO_REPLY = -2
_LATE_REPLY_S = 0.5
_CAUSES = {1: "no acknowledgement", -1: "the link is down", _NO_REPLY: "no reply from the controller"}


class RealManGripper:
    def __init__(self, arm: RealManArm, settings: GripperSettings) -> None:
        self._arm, self._settings, self._registers = arm, settings, settings.registers()
        self._was_set_up = False
        self._good_connection: object = None  # the connection on which the last command succeeded

    def move(self, opening: float) -> None:
        with self._arm.connection() as robot:
            known_good = robot is not None and robot is self._good_connection
            self._good_connection = None
        if not known_good:  # the controller or the gripper may have lost power since
            self._set_up()
        for write in self._registers.open if opening >= 0.5 else self._registers.close:
            self._write(write)
        self._good_connection = robot

    def _set_up(self) -> None:
        settings = self._settings
        if (volts := settings.tool_voltage_v) is not None:
            self._call("tool power", lambda robot: robot.rm_set_tool_voltage(_VOLTAGE_TYPES[volts]))
        self._call(
            "Modbus mode",
            lambda robot: robot.rm_set_modbus_mode(_TOOL_PORT, settings.baud_rate, _MODBUS_TIMEOUT_100_MS),
            lambda robot: robot.rm_set_tool_rs485_mode(_RTU_MASTER, settings.baud_rate),
        )
        ready = self._registers.ready
        # A set-up that has to be waited for moves the fingers, and would drop what they hold.
        if self._was_set_up and ready is not None and self._read(ready.address) == ready.values[0]:
            return
        for write in self._registers.setup:
            self._write(write)
        deadline = time.monotonic() + _READY_S
        while ready is not None and (value := self._read(ready.address)) != ready.values[0]:
            if time.monotonic() > deadline:
                raise GripperError(f"waited {_READY_S:g} s for {ready}, and it still reads {value}")
            time.sleep(0.05)
        self._was_set_up = True

    def _write(self, write: Write) -> None:
        device, count = self._settings.device, len(write.values)

        def generation_3(robot: Any) -> Any:
            place = sdk.rm_peripheral_read_write_params_t(_TOOL_PORT, write.address, device, count)
            if count == 1:
                return robot.rm_write_single_register(place, write.values[0])
            return robot.rm_write_registers(place, [byte for value in write.values for byte in divmod(value, 256)])

        request = sdk.rm_modbus_rtu_write_params_t(write.address, device, _TOOL_PORT, count, list(write.values))
        self._call(f"writing {write}", generation_3, lambda robot: robot.rm_write_modbus_rtu_registers(request))

    def _read(self, address: int) -> int:
        device = self._settings.device
        place = sdk.rm_peripheral_read_write_params_t(_TOOL_PORT, address, device, 1)
        request = sdk.rm_modbus_rtu_read_params_t(address, device, _TOOL_PORT, 1)
        value = self._call(
            f"reading {address:#06x}",
            lambda robot: robot.rm_read_holding_registers(place),
            lambda robot: robot.rm_read_modbus_rtu_holding_registers(request),
        )
        return int(value[0] if isinstance(value, list) else value)

    def _call(self, what: str, call: Callable[[Any], Any], generation_4: Callable[[Any], Any] | None = None) -> Any:
        with self._arm.connection() as robot:
            if robot is None:
                raise GripperError("the arm is not connected")
            result = (generation_4 if generation_4 and robot.robot_controller_version == 4 else call)(robot)
        code, value = result if isinstance(result, tuple) else (result, None)
        if code == _NO_REPLY:
            time.sleep(_LATE_REPLY_S)  # or a late reply would be mistaken for the next request's
        if code:
            raise GripperError(f"{what}: {_CAUSES.get(code, 'the SDK refused')} (code {code})")
        return value
