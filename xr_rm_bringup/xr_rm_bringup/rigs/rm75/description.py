"""The RM75 rig."""

from pathlib import Path

from xr_rm_bringup.rigs.description import RigDescription, Simulation

_FOLDER = Path(__file__).parent

RIG = RigDescription(
    robot="rm75",
    sides=("left", "right"),
    cameras=("cam_high", "cam_right_wrist"),
    peripherals_file=_FOLDER / "peripherals_rm75.yaml",
    recording_file=_FOLDER / "act_tomato_pick.yaml",
    simulation=Simulation(_FOLDER / "sim_rm75.yaml", "realman", tcp_ports=("port",), udp_ports=("feedback_port",)),
)
