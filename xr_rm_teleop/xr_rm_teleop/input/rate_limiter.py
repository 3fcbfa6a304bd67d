"""Keeps a flood of packets from reaching teleop."""

from xr_rm_teleop.input.hand import TRIGGER_PRESSED
from xr_rm_teleop.input.packet import Packet


class PacketRateLimiter:
    """Passes at most 500 poses a second for each hand, always ending on the newest. A button's change never waits."""

    INTERVAL_NS = 2_000_000

    def __init__(self) -> None:
        self.waiting: dict[str, Packet] = {}
        self._passed: dict[str, tuple[int, tuple[bool, ...]]] = {}

    def due(self, arrived: Packet | None, now_ns: int) -> list[Packet]:
        if arrived is not None:
            self.waiting[arrived.hand] = arrived
        due = []
        for hand, packet in list(self.waiting.items()):
            buttons = (packet.grip, packet.trigger >= TRIGGER_PRESSED, packet.primary, packet.secondary)
            passed_ns, passed_buttons = self._passed.get(hand, (0, ()))
            if buttons != passed_buttons or now_ns - passed_ns >= self.INTERVAL_NS:
                self._passed[hand] = now_ns, buttons
                due.append(self.waiting.pop(hand))
        return due
