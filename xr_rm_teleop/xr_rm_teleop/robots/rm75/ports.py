"""Where this computer listens for an RM75."""

from xr_rm_teleop.robots.devices import ArmSettings

_FEEDBACK_PORTS = {"right": 8089, "left": 8090}


def feedback_port(settings: ArmSettings) -> int:
    return settings.feedback_port or _FEEDBACK_PORTS[settings.side]
