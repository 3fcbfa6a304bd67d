"""The CR5 rig."""

from pathlib import Path

from xr_rm_bringup.rigs.description import RigDescription, Simulation

_FOLDER = Path(__file__).parent

RIG = RigDescription(
    robot="cr5",
    sides=("right",),
    cameras=("top",),
    peripherals_file=_FOLDER / "peripherals_cr5.yaml",
    recording_file=_FOLDER / "act_cr5.yaml",
    simulation=Simulation(_FOLDER / "sim_cr5.yaml", "dobot", tcp_ports=("port", "motion_port", "feedback_port")),
)
