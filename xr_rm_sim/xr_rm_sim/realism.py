"""How far the simulated rig is from a perfect one. docs/simulator.md gives the reason for each value."""

from dataclasses import dataclass
from typing import Literal

RealismName = Literal["typical", "ideal"]


@dataclass(frozen=True)
class Realism:
    """Noise and tremor are the RMS on each axis."""

    arm_lag_s: float

    camera_fps: int
    """Where the camera's `fps` is unset."""
    camera_delay_s: float
    """From exposure to arrival."""
    camera_jitter_s: float
    """The standard deviation of an arrival time."""
    frame_loss_ratio: float
    sensor_noise_levels: float
    """Of 255, in each channel of each pixel."""

    headset_rate_hz: float
    tracking_noise_m: float
    tracking_noise_deg: float

    link_jitter_s: float
    """The mean, and the standard deviation, of a packet's delay."""
    stalls_per_s: float
    shortest_stall_s: float
    mean_stall_s: float
    longest_stall_s: float

    tremor_m: float
    tremor_deg: float
    pace_spread: float
    """A movement lasts up to this share more or less than usual."""
    path_spread_m: float
    """A waypoint that needs no precision is up to this far from its usual place, on each axis."""


TYPICAL = Realism(
    arm_lag_s=0.15,
    camera_fps=60,
    camera_delay_s=0.05,
    camera_jitter_s=0.004,
    frame_loss_ratio=1 / 500,
    sensor_noise_levels=2,
    headset_rate_hz=72,
    tracking_noise_m=0.0002,
    tracking_noise_deg=0.1,
    link_jitter_s=0.004,
    stalls_per_s=1 / 3,
    shortest_stall_s=0.03,
    mean_stall_s=0.07,
    longest_stall_s=0.3,
    tremor_m=0.00015,
    tremor_deg=0.05,
    pace_spread=0.25,
    path_spread_m=0.015,
)
IDEAL = Realism(
    arm_lag_s=0.03,
    camera_fps=30,
    camera_delay_s=0.02,
    camera_jitter_s=0,
    frame_loss_ratio=0,
    sensor_noise_levels=0,
    headset_rate_hz=80,
    tracking_noise_m=0,
    tracking_noise_deg=0,
    link_jitter_s=0,
    stalls_per_s=0,
    shortest_stall_s=0,
    mean_stall_s=0,
    longest_stall_s=0,
    # Not zero, because teleop reads a pose that never changes as lost tracking.
    tremor_m=0.000035,
    tremor_deg=0.008,
    pace_spread=0,
    path_spread_m=0,
)
REALISM: dict[RealismName, Realism] = {"typical": TYPICAL, "ideal": IDEAL}
