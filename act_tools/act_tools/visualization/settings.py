"""The `visualization` section of the settings."""

from pydantic import Field

from act_lifecycle.settings import Settings
from xr_rm_teleop.settings import Metres


class VisualizationSettings(Settings):
    enabled: bool = True
    """Turn it off if a node of yours publishes the robot's description, joint states or tf."""
    left_base_m: tuple[Metres, ...] | None = Field(default=None, min_length=3, max_length=3)
    """From the right arm's base to the left arm's, in the level world of `mounting_rpy_deg`."""
