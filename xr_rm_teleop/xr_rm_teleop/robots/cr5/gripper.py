"""A DH AG gripper on the CR5's tool connector, through the controller's Modbus master."""

import contextlib
import time
from functools import partial

from act_lifecycle.errors import Refusal
from xr_rm_teleop.robots.cr5.arm import DobotArm
from xr_rm_teleop.robots.cr5.link import DobotLink
from xr_rm_teleop.robots.devices import GripperDidNotMove, GripperError, Opening
from xr_rm_teleop.robots.dh_gripper import INITIALISE_ADDRESS, STATUS_ADDRESS, DhStatus, MotionCheck
from xr_rm_teleop.robots.gripper_maps import Write
from xr_rm_teleop.robots.gripper_power import GripperSilent, retry_during_power_up
from xr_rm_teleop.robots.gripper_settings import GripperSettings

_TOOL_BUS = "127.0.0.1,60000"  # as the controller sees it
_READY_S = 8.0


class DobotGripper:
    """Used by one thread."""

    def __init__(self, arm: DobotArm, settings: GripperSettings) -> None:
        self._arm, self._device, self._registers = arm, settings.device, settings.registers()
        [opened], [closed] = self._registers.open, self._registers.close
        self._target_address, self._closed = closed.address, closed.values[0]
        self._travel = opened.values[0] - self._closed
        self._master: tuple[DobotLink | None, int] | None = None
        self._set_up = self._ignored_a_target = False
        self._motion = MotionCheck(opened.values[0], self._closed)

    def move(self, opening: float) -> None:
        self._master_index()
        if not self._set_up:
            self._prepare()
        target = round(self._closed + opening * self._travel)
        self._write(Write(self._target_address, (target,)))
        self._motion.expect(target)

    def measure(self) -> Opening | None:
        index = self._master_index()
        asked_ns = time.monotonic_ns()
        status = DhStatus(*self._call(f"GetHoldRegs({index},{STATUS_ADDRESS},3,U16)", count=3))
        if not status.initialised:
            self._set_up = False
            self._motion.reset()
            return None
        try:
            self._motion.update(status, time.monotonic())
        except GripperDidNotMove:
            self._set_up, self._ignored_a_target = False, True
            raise
        # The register was read at some time during the call.
        return Opening(
            min(max((status.position - self._closed) / self._travel, 0.0), 1.0), (asked_ns + time.monotonic_ns()) // 2
        )

    def _prepare(self) -> None:
        self._motion.reset()
        # Initialising moves the fingers through their travel, and would drop what they hold.
        initialised = retry_during_power_up(self.measure) is not None and not self._ignored_a_target
        for write in self._registers.setup:
            if not (initialised and write.address == INITIALISE_ADDRESS):
                retry_during_power_up(partial(self._write, write))
        deadline = time.monotonic() + _READY_S
        while self.measure() is None:
            if time.monotonic() > deadline:
                raise GripperError(f"it has not initialised after {_READY_S:g} s")
            time.sleep(0.05)
        self._set_up, self._ignored_a_target = True, False

    def _master_index(self) -> int:
        link = self._arm.link
        if self._master is not None and self._master[0] is not link and link is not None:
            # The controller has five masters, and may keep one through a lost link.
            with contextlib.suppress(GripperError):
                self._call(f"ModbusClose({self._master[1]})")
            self._master, self._arm.request_on_close = None, ""
        if self._master is None:
            [index] = self._call(f"ModbusCreate({_TOOL_BUS},{self._device},1)", count=1)
            self._master, self._set_up, self._arm.request_on_close = (link, index), False, f"ModbusClose({index})"
        return self._master[1]

    def _write(self, write: Write) -> None:
        values = ",".join(map(str, write.values))
        self._call(f"SetHoldRegs({self._master_index()},{write.address},{len(write.values)},{{{values}}},U16)")

    def _call(self, request: str, count: int = 0) -> tuple[int, ...]:
        try:
            reply = self._arm.call(request)
        except Refusal:
            raise GripperError("the arm is not connected") from None
        if reply.code or len(reply.values) < count:
            self._set_up = False  # it may have lost power
            full = " (restarting the controller frees its five masters)" if request.startswith("ModbusCreate") else ""
            raise GripperSilent(f"{request} failed with code {reply.code}{full}")
        return reply.values[:count]
