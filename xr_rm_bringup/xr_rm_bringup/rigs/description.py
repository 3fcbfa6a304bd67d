"""What a rig consists of. The launch file reads every description, so they import only the standard library."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Simulation:
    """How the rig runs in the simulator."""

    settings_file: Path
    """Laid over the rig's other files with --sim, and also with --mock."""
    driver: str
    """The arm driver that talks to the emulated controller."""
    tcp_ports: tuple[str, ...]
    """The arm settings that are each given a free TCP port."""
    udp_ports: tuple[str, ...] = ()
    """The arm settings that are each given a free UDP port."""


@dataclass(frozen=True)
class RigDescription:
    robot: str
    """The arms' `robot` setting: a built-in name, or `module:ATTRIBUTE` of a RobotDescription."""
    sides: tuple[str, ...]
    """The arms that the rig can have: left, right or both. The right one is recorded."""
    cameras: tuple[str, ...]
    """The cameras' names, in the order of recording. `recording_file` has a section for each."""
    peripherals_file: Path
    """The default settings of the input, arms and grippers."""
    recording_file: Path
    """The default settings of the cameras and the recorder."""
    simulation: Simulation | None = None
    """None if the simulator has no model of this rig."""
