"""The policy node's settings. Importing them needs no ROS."""

from typing import Literal

from pydantic import Field

from act_lifecycle.settings import Settings


class PolicySettings(Settings):
    host: str = Field("127.0.0.1", min_length=1, max_length=253)
    """The policy server's name or address."""
    port: int = Field(8000, ge=1, le=65535)
    """The policy server's port."""
    prompt: str = Field("", max_length=2000)
    """The task in words. Blank uses the server's, if it names exactly one."""
    mode: Literal["serial", "overlap"] = "serial"
    """serial finishes its actions before it observes again; overlap infers while the arm moves."""
    replan_steps: int = Field(5, ge=1, le=100)
    """Actions from one observation to the next."""
    crossfade_steps: int = Field(5, ge=0, le=100)
    """In overlap, the actions over which a new chunk takes over from the old."""
    max_steps: int = Field(3000, ge=1, le=1_000_000)
    """A trial ends after this many actions."""
    resize_size: int = Field(0, ge=0, le=2048)
    """The side of the square images that the server gets. 0 uses the server's, or else 224."""
    fps: float = Field(0.0, ge=0, le=200)
    """Actions a second. 0 uses the server's rate, or else the robot's."""
    timeout_s: float = Field(2.0, ge=0.05, le=30)
    """The longest wait for a reply once the arm may move."""
    warm_up_timeout_s: float = Field(60.0, ge=0.05, le=600)
    """The longest wait for each reply before that. A model may compile on its first."""
    max_age_ms: float = Field(100.0, ge=10, le=1000)
    """The oldest image or joint state that an observation may hold."""
    dry_run: bool = False
    """Observe, infer and log, but move nothing."""

    arm: str = Field("right_rm75", pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The arm's name in teleop's topics."""
    run_id: int = Field(0, ge=0)
    """The open run to drive. `act policy` sets it."""
