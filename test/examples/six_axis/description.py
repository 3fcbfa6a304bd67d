"""The rig's entry in the rig table. The launch file reads it, so it imports no other dependency."""

from pathlib import Path

from xr_rm_bringup.rigs.description import RigDescription

_FOLDER = Path(__file__).parent

RIG = RigDescription(
    robot=f"{__package__}.robot:ROBOT",
    sides=("right",),
    cameras=("cam_front",),
    peripherals_file=_FOLDER / "peripherals.yaml",
    recording_file=_FOLDER / "recording.yaml",
)
