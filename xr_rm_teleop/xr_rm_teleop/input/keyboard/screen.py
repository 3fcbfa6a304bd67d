"""The text of the keyboard's screen."""

import textwrap

from xr_rm_teleop.input.keyboard.jog import HOLD_S, SPEEDS
from xr_rm_teleop.input.keyboard.operator import KeyboardOperator, RigView

_HELP = f"""\
Move     W S  forward, back    A D  left, right    R F  up, down
Turn     U O  roll             I K  tip up, down   J L  left, right
Speed    1 to {len(SPEEDS)}
Gripper  Space or right click  toggle      [ ] or the wheel  close, open
Episode  B  start      Enter  save      X then Y  discard
Other    H  home       Esc  stop        Ctrl+C  quit

Tap for a step, or hold. Motion ends {HOLD_S:g} s after the last key repeat."""


def screen(operator: KeyboardOperator, rig: RigView, columns: int) -> list[str]:
    """What changes comes first, so that a short window shows it."""
    speed_m_s, speed_deg_s = SPEEDS[operator.jog.level]
    place = "   ".join(f"{axis} {1000 * value:.0f}" for axis, value in zip("xyz", rig.tcp_m, strict=True))
    gripper = "not initialised; Space opens it" if rig.gripper is None else f"{rig.gripper:.0%} open"
    recorder = rig.status.text if rig.status else "none"
    rows = {
        "Arm": f"{rig.arm}   {rig.problem or place + ' mm'}",
        "Gripper": "unknown" if rig.problem else gripper,
        "Speed": f"{operator.jog.level + 1}: {1000 * speed_m_s:g} mm/s, {speed_deg_s} deg/s",
        "Recorder": recorder + ("   (homes before and after an episode)" if operator.home else ""),
        "Last result": rig.result or "none",
        ">": operator.message,
    }
    lines = []
    for name, text in rows.items():
        printable = "".join(character if character.isprintable() else "?" for character in text)
        lines += textwrap.wrap(f"{name:12}{printable}", max(columns, 20), subsequent_indent=" " * 12)
    return [*lines, "", *_HELP.splitlines()]
