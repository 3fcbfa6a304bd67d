"""A Modbus gripper on the RM75's tool connector.

Controller generations 3 and 4 have different calls, and one meant for the other deadlocks the SDK.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from Robotic_Arm import rm_robot_interface as sdk

from xr_rm_teleop.robots.devices import GripperDidNotMove, GripperError
from xr_rm_teleop.robots.dh_gripper import STATUS_ADDRESS, TARGET_ADDRESS, DhStatus, MotionCheck
from xr_rm_teleop.robots.gripper_maps import DH_MODEL, Write
from xr_rm_teleop.robots.gripper_power import POWER_UP_S, GripperSilent, retry_during_power_up
from xr_rm_teleop.robots.gripper_settings import GripperSettings
from xr_rm_teleop.robots.rm75.arm import RealManArm
from xr_rm_teleop.robots.rm75.controller_settings import VOLTAGE_TYPES, tool_voltage_v

_TOOL_PORT = 1
_RTU_MASTER = 0
_MODBUS_TIMEOUT_100_MS = 5
_MODBUS_OPENING_S = 0.2
_READY_S = 8.0
_REFUSED, _LINK_DOWN, _NO_REPLY = 1, -1, -2
_LATE_REPLY_S = 0.5
_CAUSES = {_REFUSED: "no acknowledgement", _LINK_DOWN: "the link is down", _NO_REPLY: "no reply from the controller"}
_LOST_SET_UP = "it acknowledged, but has lost its set-up, as after a loss of power"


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
        writes = self._registers.open if opening >= 0.5 else self._registers.close
        for write in writes:
            self._write(write)
        try:
            self._confirm(writes)
        except GripperDidNotMove:
            self._was_set_up = False
            raise
        self._good_connection = robot

    def _confirm(self, writes: tuple[Write, ...]) -> None:
        """Check the move against whatever this gripper reports."""
        registers = self._registers
        target, opened, closed = map(_dh_target, (writes, registers.open, registers.close))
        if self._settings.model != DH_MODEL or target is None or opened is None or closed is None:
            if registers.ready is not None and not self._reads_as(registers.ready):
                raise GripperDidNotMove(_LOST_SET_UP)
            return
        motion = MotionCheck(opened, closed)
        motion.expect(target)
        while motion.waiting:
            status = DhStatus(*self._read(STATUS_ADDRESS, len(DhStatus._fields)))
            if not status.initialised:
                raise GripperDidNotMove(_LOST_SET_UP)
            motion.update(status, time.monotonic())

    def _set_up(self) -> None:
        settings = self._settings
        supply_v = self._switch_power_on()
        self._call(
            "Modbus mode",
            lambda robot: robot.rm_set_modbus_mode(_TOOL_PORT, settings.baud_rate, _MODBUS_TIMEOUT_100_MS),
            lambda robot: robot.rm_set_tool_rs485_mode(_RTU_MASTER, settings.baud_rate),
        )
        time.sleep(_MODBUS_OPENING_S)
        try:
            self._initialise()
        except GripperSilent as error:
            if supply_v == 0:
                raise GripperError(f"{error}, and tool power is off: set gripper.tool_voltage_v") from None
            raise

    def _switch_power_on(self) -> int | None:
        """Returns the tool's supply in volts, if known. A gripper that already has power is not waited for."""
        supply_v: int | None = self._call("reading tool power", lambda robot: (0, tool_voltage_v(robot)))
        if (wanted_v := self._settings.tool_voltage_v) is None or wanted_v == supply_v:
            return supply_v
        self._call("tool power", lambda robot: robot.rm_set_tool_voltage(VOLTAGE_TYPES[wanted_v]))
        time.sleep(POWER_UP_S)
        return wanted_v

    def _initialise(self) -> None:
        ready = self._registers.ready
        # A set-up that has to be waited for moves the fingers, and would drop what they hold.
        if self._was_set_up and ready is not None and retry_during_power_up(partial(self._reads_as, ready)):
            return
        for write in self._registers.setup:
            retry_during_power_up(partial(self._write, write))
        deadline = time.monotonic() + _READY_S
        while ready is not None and (value := self._read(ready.address)[0]) != ready.values[0]:
            if time.monotonic() > deadline:
                raise GripperError(f"waited {_READY_S:g} s for {ready}, and it still reads {value}")
            time.sleep(0.05)
        self._was_set_up = True

    def _reads_as(self, expected: Write) -> bool:
        return self._read(expected.address)[0] == expected.values[0]

    def _write(self, write: Write) -> None:
        device, count = self._settings.device, len(write.values)

        def generation_3(robot: Any) -> Any:
            place = sdk.rm_peripheral_read_write_params_t(_TOOL_PORT, write.address, device, count)
            if count == 1:
                return robot.rm_write_single_register(place, write.values[0])
            return robot.rm_write_registers(place, [byte for value in write.values for byte in divmod(value, 256)])

        request = sdk.rm_modbus_rtu_write_params_t(write.address, device, _TOOL_PORT, count, list(write.values))
        self._call(f"writing {write}", generation_3, lambda robot: robot.rm_write_modbus_rtu_registers(request))

    def _read(self, address: int, count: int = 1) -> list[int]:
        """Generation 3 reads either one register, or three or more."""
        device = self._settings.device

        def generation_3(robot: Any) -> tuple[int, list[int]]:
            place = sdk.rm_peripheral_read_write_params_t(_TOOL_PORT, address, device, count)
            if count == 1:
                code, value = robot.rm_read_holding_registers(place)
                return code, [value]
            code, data = robot.rm_read_multiple_holding_registers(place)
            return code, [(high & 0xFF) << 8 | low & 0xFF for high, low in zip(data[::2], data[1::2], strict=True)]

        request = sdk.rm_modbus_rtu_read_params_t(address, device, _TOOL_PORT, count)
        return list(
            self._call(
                f"reading {address:#06x}",
                generation_3,
                lambda robot: robot.rm_read_modbus_rtu_holding_registers(request),
            )
        )

    def _call(self, what: str, call: Callable[[Any], Any], generation_4: Callable[[Any], Any] | None = None) -> Any:
        with self._arm.connection() as robot:
            if robot is None:
                raise GripperError("the arm is not connected")
            result = (generation_4 if generation_4 and robot.robot_controller_version == 4 else call)(robot)
        code, value = result if isinstance(result, tuple) else (result, None)
        if code == _NO_REPLY:
            time.sleep(_LATE_REPLY_S)  # or a late reply would be mistaken for the next request's
        if code == _LINK_DOWN:
            self._arm.reconnect()
        if code:
            error = GripperSilent if code == _REFUSED else GripperError
            raise error(f"{what}: {_CAUSES.get(code, 'the SDK refused')} (code {code})")
        return value


def _dh_target(writes: tuple[Write, ...]) -> int | None:
    return next((write.values[0] for write in writes if write.address == TARGET_ADDRESS), None)
