"""Which Modbus registers move a gripper. The presets come from public drivers; confirm them on the device."""

from dataclasses import dataclass

DH_MODEL = "dh_ag95"

_MOST_REGISTERS = 10  # in one request


@dataclass(frozen=True)
class Write:
    """Values for consecutive 16-bit registers."""

    address: int
    values: tuple[int, ...]

    @classmethod
    def parse(cls, text: str) -> "Write":
        """Read `0x0103=1000`, or `0x0102=0,9000` for several registers in one request."""
        address, _, values = text.partition("=")
        try:
            return cls(_word(address), tuple(_word(value) for value in values.split(",", _MOST_REGISTERS - 1)))
        except ValueError:
            raise ValueError(
                f"got {text!r:.60}; write ADDRESS=VALUE with numbers from 0 to 65535, such as 0x0103=1000"
            ) from None

    def __str__(self) -> str:
        return f"{self.address:#06x}={','.join(map(str, self.values))}"


@dataclass(frozen=True)
class RegisterMap:
    setup: tuple[Write, ...]
    open: tuple[Write, ...]
    close: tuple[Write, ...]
    ready: Write | None = None  # what a register reads once set-up has finished


def _preset(setup: str, open: str, close: str, ready: str = "") -> RegisterMap:
    def writes(text: str) -> tuple[Write, ...]:
        return tuple(Write.parse(write) for write in text.split())

    return RegisterMap(writes(setup), writes(open), writes(close), Write.parse(ready) if ready else None)


def _word(text: str) -> int:
    number = int(text, 16 if "x" in text.lower() else 10)
    if not 0 <= number <= 0xFFFF:
        raise ValueError(text)
    return number


# Forces are near the low end of each range: the load is fruit.
PRESETS = {
    DH_MODEL: _preset("0x0100=1 0x0101=30", "0x0103=1000", "0x0103=0", ready="0x0200=1"),
    "inspire_eg2": _preset("5=1 11=500 12=200", "10=1000", "10=0"),
    "changingtek": _preset("0x0100=1 0x0104=50 0x0105=30", "0x0102=0,0 0x0108=1", "0x0102=0,9000 0x0108=1"),
    "omnipicker": _preset("11=128 12=64 13=128 14=128", "10=255 15=1", "10=0 15=1"),
}
