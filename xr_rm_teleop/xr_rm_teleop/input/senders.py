"""Keeps two senders from driving one hand."""

from xr_rm_teleop.input.packet import BadPacket

Sender = tuple[str, int]


class Senders:
    """One sender owns a hand until it falls silent. With two, a held button would read as many presses."""

    HANDOVER_NS = 250_000_000

    def __init__(self) -> None:
        self._owners: dict[str, tuple[Sender, int]] = {}

    def admit(self, hand: str, sender: Sender, now_ns: int) -> None:
        owner, last_packet_ns = self._owners.get(hand, (sender, now_ns))
        if owner != sender and now_ns - last_packet_ns < self.HANDOVER_NS:
            raise BadPacket(f"{owner[0]}:{owner[1]} is already sending the {hand} hand; stop one of the two")
        self._owners[hand] = sender, now_ns
