"""B and Y, as the recorder understands them."""

from act_lifecycle.interfaces.control_sample import ControlSample


def b_clicked(before: ControlSample, sample: ControlSample) -> bool:
    """Teleop counts only the presses made with Grip released."""
    return bool(sample.boot_id == before.boot_id and sample.right_secondary_count != before.right_secondary_count)


class DiscardHold:
    """Times the Y presses of one episode. A press that began before ARMED never counts."""

    def __init__(self, hold_s: float) -> None:
        self._hold_ns = hold_s * 1e9
        self._pressed_ns: int | None = None

    def held_long_enough(self, before: ControlSample, sample: ControlSample) -> bool:
        if not sample.left_secondary:
            self._pressed_ns = None
        elif sample.left_secondary_count != before.left_secondary_count:
            self._pressed_ns = sample.control_monotonic_ns
        return self._pressed_ns is not None and sample.control_monotonic_ns - self._pressed_ns >= self._hold_ns
