"""A Modbus gripper with the DH AG-95's registers. Handed the time."""

from xr_rm_sim.robots.servo import clamp

STROKE_TIME_S = 0.5
POWER_UP_S = 2.0

_INITIALISE, _TARGET, _READY, _STATUS, _POSITION = 0x0100, 0x0103, 0x0200, 0x0201, 0x0202
_MOVING, _ARRIVED, _HOLDING = 0, 1, 2
_FULL_SCALE = 1000


class ModbusGripper:
    """Any register can be written and read back, so other makes are acknowledged too, but do not move.

    It starts powered but not initialised. Until it is initialised, it acknowledges a target and ignores it.
    """

    def __init__(self, opening: float) -> None:
        self.opening = opening
        """Where the motor is driving the fingers. An object may hold them further apart."""
        self.registers: dict[int, int] = {}
        self._goal = opening
        self._silent_for_s = 0.0
        self._misses_next_write = self._unresponsive = False

    @property
    def answers(self) -> bool:
        return self._silent_for_s <= 0

    def write(self, address: int, values: list[int]) -> bool:
        """Whether it was acknowledged. The first write after power-up is not."""
        if self._misses_next_write:
            self._misses_next_write = False
            return False
        for register, value in enumerate(values, address):
            self.registers[register] = value
            if register == _INITIALISE:
                self.registers[_READY] = 1
                self._aim(1.0)
            elif register == _TARGET and self.registers.get(_READY):
                self._aim(min(max(value / _FULL_SCALE, 0.0), 1.0))
        return True

    def read(self, address: int, count: int, measured_opening: float) -> list[int]:
        resting = _HOLDING if measured_opening - self._goal > 0.05 else _ARRIVED
        live = {
            _STATUS: resting if self.opening == self._goal else _MOVING,
            _POSITION: round(measured_opening * _FULL_SCALE),
        }
        return [(self.registers | live).get(register, 0) for register in range(address, address + count)]

    def advance(self, step_s: float, *, powered: bool, unresponsive: bool) -> None:
        self._silent_for_s -= step_s
        self._unresponsive = unresponsive
        if not powered:
            self.registers.clear()
            self._goal, self._silent_for_s, self._misses_next_write = self.opening, POWER_UP_S, True
        left = self._goal - self.opening
        step = clamp(left, step_s / STROKE_TIME_S)
        self.opening = self._goal if step == left else self.opening + step

    def _aim(self, goal: float) -> None:
        if not self._unresponsive:
            self._goal = goal
